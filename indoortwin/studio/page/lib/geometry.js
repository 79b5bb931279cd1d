// Points on the plan, as [x, y] in metres.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const between = (a, b, share) => [0, 1].map((axis) => a[axis] + (b[axis] - a[axis]) * share);
export const rounded = (point, step = 0.001) => point.map((each) => +(Math.round(each / step) * step).toFixed(3));

export function segments(points, closed = false) {
  const ends = closed ? [...points.slice(1), points[0]] : points.slice(1);
  return ends.map((end, index) => [points[index], end]);
}

/** The nearest place on a line: its segment, the share of the way along that, the point and the gap. */
export function nearestOn(points, place, closed = false) {
  let best = { gap: Infinity };
  segments(points, closed).forEach(([a, b], segment) => {
    const along = (place[0] - a[0]) * (b[0] - a[0]) + (place[1] - a[1]) * (b[1] - a[1]);
    const share = Math.min(Math.max(along / distance(a, b) ** 2 || 0, 0), 1);
    const point = between(a, b, share);
    const gap = distance(point, place);
    if (gap < best.gap) best = { segment, share, point, gap };
  });
  return best;
}

export function contains(polygon, [x, y]) {
  const crossed = segments(polygon, true).filter(
    ([a, b]) => a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) / (b[1] - a[1])) * (b[0] - a[0]),
  );
  return crossed.length % 2 === 1;
}

export function bounds(points) {
  const edge = (pick, start) => [0, 1].map((axis) => points.reduce((most, each) => pick(most, each[axis]), start));
  return [edge(Math.min, Infinity), edge(Math.max, -Infinity)];
}

export const least = (items, measure) =>
  items.reduce((best, each) => (best === undefined || measure(each) < measure(best) ? each : best), undefined);
