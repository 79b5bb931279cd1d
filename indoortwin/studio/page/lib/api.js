// Calls to the studio's server. The key is the part of the link after "#".

async function post(address, body) {
  const headers = { "x-key": location.hash.slice(1) };
  const response = await fetch(`api/${address}`, { method: "POST", headers, body }).catch(() => {
    throw new Error("The studio has stopped. Start it again: your unsaved work is kept.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: "The studio failed: its terminal says why." }));
  throw new Error(answer.error);
}

export const call = async (name, fields = {}) => (await post(name, JSON.stringify(fields))).json();

export const upload = async (file, fields) =>
  (await post(`upload?${new URLSearchParams({ name: file.name, ...fields })}`, file)).json();

export const fetchPicture = async (file) =>
  createImageBitmap(await (await post("picture", JSON.stringify({ file }))).blob());

/** Runs one task at a time. Of those that arrive meanwhile, only the newest is kept. */
export function newestOnly(onBusy = () => {}) {
  let waiting = null;
  let busy = false;
  return async (task) => {
    waiting = task;
    if (busy) return;
    onBusy((busy = true));
    while (waiting) {
      const next = waiting;
      waiting = null;
      await next();
    }
    onBusy((busy = false));
  };
}
