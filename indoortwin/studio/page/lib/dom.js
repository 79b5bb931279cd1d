// Elements are described with h() and put on the page with patch(), which keeps the focus and what is being typed.
// Strings only ever become text nodes, so a name from a file cannot become markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `selector` is a tag with classes, such as "button.primary". */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = present([classes, props?.class]).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

function setProp(node, name, value, before) {
  if (name === "value") {
    if (value !== before || node !== document.activeElement) node.value = value ?? "";
  } else if (name === "checked" || name.startsWith("on")) {
    node[name] = value ?? null;
  } else if (name === "style") {
    for (const [key, each] of Object.entries(value ?? {})) node.style.setProperty(key, each);
  } else if (value !== before) {
    if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

function create(parent, wanted) {
  if (!wanted.tag) return document.createTextNode("");
  const drawn = wanted.tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, wanted.tag) : document.createElement(wanted.tag);
}

const identity = (each) => [each?.tag, each?.props?.key, each?.props?.type].join();

export function patch(parent, ...children) {
  const list = present(children);
  list.forEach((wanted, index) => {
    let node = parent.childNodes[index];
    if (!node || identity(described.get(node)) !== identity(wanted)) {
      const old = node;
      parent.insertBefore((node = create(parent, wanted)), old ?? null);
      old?.remove();
    }
    const before = described.get(node)?.props ?? {};
    described.set(node, wanted);
    if (!wanted.tag) {
      if (node.data !== String(wanted)) node.data = wanted;
      return;
    }
    patch(node, wanted.children);
    for (const name in { ...before, ...wanted.props }) setProp(node, name, wanted.props[name], before[name]);
  });
  while (parent.childNodes.length > list.length) parent.lastChild.remove();
}
