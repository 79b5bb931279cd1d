// The colours that are drawn on the canvas. Tracks have those of the reports.

export const INK = "#1c2430";
export const MUTED = "#66707d";
export const ACCENT = "#0b6bcb";
export const SOUND = "#7a3fc4";
export const ECHO = "#b3266e";

const TRACKS = ["#0b6bcb", "#e8710a", "#1a9663", "#c2378a", "#7a5bd1", "#b58b00", "#12a4b8", "#d23c3c", "#6b7f1f"];
const MATERIALS = {
  concrete: "#39424e",
  brick: "#9a4a35",
  plasterboard: "#7d8794",
  wood: "#a87a42",
  glass: "#3fa2dc",
  metal: "#1f3f73",
  fabric: "#a468a8",
};

export const trackColour = (index) => TRACKS[index % TRACKS.length];
export const materialColour = (name) => MATERIALS[name] ?? "#9a9f86";

// From good to bad. It runs from blue to red, which colour-blind eyes can tell apart.
export const HEAT = [
  [120, 184, 214],
  [184, 222, 226],
  [244, 244, 214],
  [252, 208, 140],
  [240, 142, 96],
  [205, 78, 74],
];
