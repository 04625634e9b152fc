// Skyline packing of boxes, tallest first, into a rectangle of approximately a given aspect ratio.
const COLUMN_COUNT = 120;

/** Places each of `boxes` at the topmost free position in a strip of `width`. */
function packStrip(boxes, width) {
  const columnWidth = width / COLUMN_COUNT;
  const skyline = new Float64Array(COLUMN_COUNT);
  const positions = new Map();
  for (const box of boxes) {
    const columnSpan = Math.min(Math.ceil(box.width / columnWidth), COLUMN_COUNT);
    let [bestColumn, minOffset] = [0, Infinity];
    for (let start = 0; start + columnSpan <= COLUMN_COUNT; start++) {
      let offset = 0;
      for (let i = start; i < start + columnSpan; i++) offset = Math.max(offset, skyline[i]);
      if (offset < minOffset) [bestColumn, minOffset] = [start, offset];
    }
    skyline.fill(minOffset + box.height, bestColumn, bestColumn + columnSpan);
    positions.set(box, [bestColumn * columnWidth, minOffset]);
  }
  return { positions, extent: [d3.max(positions, ([box, [x]]) => x + box.width) ?? 1, d3.max(skyline) || 1] };
}

export function packBoxes(boxes, aspectRatio) {
  const sortedBoxes = d3.sort(
    boxes,
    (box) => -box.height,
    (box) => -box.width,
  );
  const idealWidth = Math.sqrt(aspectRatio * d3.sum(boxes, (box) => box.width * box.height));
  const maxBoxWidth = d3.max(boxes, (box) => box.width) ?? 1;
  const stripWidths = d3
    .range(0.8, 1.5, boxes.length > 100 ? 0.15 : 0.03)
    .map((factor) => Math.max(factor * idealWidth, maxBoxWidth));
  return d3.least(
    stripWidths.map((width) => packStrip(sortedBoxes, width)),
    ({ extent }) => Math.max(extent[0] / aspectRatio, extent[1]),
  );
}
