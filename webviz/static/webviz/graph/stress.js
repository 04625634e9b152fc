// Positions the nodes of a connected component to match their shortest-path distances, by stochastic
// gradient descent on the stress (Zheng, Pawar and Goodman's method).
const EPOCH_COUNT = 30;
// Scales the target distance of non-adjacent nodes, which keeps the layout compact.
const PATH_LENGTH_FACTOR = 0.85;

function computeShortestPaths(nodeCount, links) {
  const distances = d3.range(nodeCount).map((i) => new Float32Array(nodeCount).fill(Infinity).fill(0, i, i + 1));
  for (const { source, target, length } of links)
    distances[source.index][target.index] = distances[target.index][source.index] = length;
  distances.forEach((viaRow, via) => {
    for (const row of distances)
      for (let to = 0; to < nodeCount; to++) row[to] = Math.min(row[to], row[via] + viaRow[to]);
  });
  return distances;
}

export function minimizeStress(simulationNodes, links) {
  const random = d3.randomLcg(1);
  for (const simulationNode of simulationNodes) [simulationNode.x, simulationNode.y] = [random(), random()];
  const distances = computeShortestPaths(simulationNodes.length, links);
  const linkKeys = new Set(
    links.flatMap(({ source: a, target: b }) => [`${a.index} ${b.index}`, `${b.index} ${a.index}`]),
  );
  const pairs = simulationNodes.flatMap((a, i) =>
    simulationNodes.slice(0, i).map((b, j) => {
      const isLink = linkKeys.has(`${i} ${j}`);
      const length = distances[i][j] * (isLink ? 1 : PATH_LENGTH_FACTOR);
      return { a, b, length, weight: (isLink ? 2 : 1) / length ** 2 };
    }),
  );
  const [minWeight, maxWeight] = d3.extent(pairs, (pair) => pair.weight);
  const getLearningRate = d3.scaleLog([1 / minWeight, 0.02 / maxWeight], [0, EPOCH_COUNT - 1]).invert;
  const shufflePairs = d3.shuffler(random);
  for (let epoch = 0; epoch < EPOCH_COUNT; epoch++) {
    const learningRate = getLearningRate(epoch);
    for (const { a, b, length, weight } of shufflePairs(pairs)) {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const distance = Math.sqrt(dx * dx + dy * dy) || 1;
      const displacement = (Math.min(weight * learningRate, 1) * (distance - length)) / (2 * distance);
      a.x -= displacement * dx;
      a.y -= displacement * dy;
      b.x += displacement * dx;
      b.y += displacement * dy;
    }
  }
}
