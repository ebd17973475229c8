// A layered layout, left to right. It runs in the page, because each filter needs a new one.

const CARD_HEIGHT = 50, SLIM_HEIGHT = 26, ROW_GAP = 16, LAYER_GAP = 46, LANE_HEIGHT = 10;
/** Above this many cards in one layer, cards have one line. */
const SLIM_ABOVE = 11;
/** Above this many cards, or in one layer, layers are folded into blocks so that the whole fits a screen. */
const FOLD_ABOVE = 300, FOLD_LAYER_ABOVE = 80;

/** @typedef {{card: number, y: number, height: number, before: Slot[], after: Slot[]}} Slot a card, or a lane for its edges through a later layer */

/** @param {Card[]} cards parents first @param {(card: Card, slim: boolean) => number} widthOf @param {number} aspect @returns {Layout} */
function layOut(cards, widthOf, aspect) {
  const ranks = rankCards(cards), links = cards.flatMap((card, to) => card.parents.map((from) => ({ from, to })));
  const linked = new Set(links.flatMap(({ from, to }) => [from, to])), places = [...cards.keys()];
  const layersOf = (/** @type {number[]} */ some) => [...Map.groupBy(some, (i) => ranks[i])].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  const joined = layersOf([...linked].sort((a, b) => a - b)), tallest = Math.max(0, ...joined.map((layer) => layer.length));
  if (cards.length > FOLD_ABOVE || tallest > FOLD_LAYER_ABOVE) return fold(layersOf(places), links, cards, aspect);

  const slim = tallest > SLIM_ABOVE || cards.length > 60, cardHeight = slim ? SLIM_HEIGHT : CARD_HEIGHT, step = cardHeight + (slim ? 7 : tallest > 7 ? ROW_GAP : 2 * ROW_GAP);
  /** @type {Slot[][]} */
  const layers = joined.map(() => []);
  /** Each card's slot, then its lanes, which its edges share. @type {Slot[][]} */
  const tracks = cards.map(() => []);
  const extend = (/** @type {number} */ card, /** @type {number} */ steps) => {
    for (const track = tracks[card]; track.length <= steps;) {
      /** @type {Slot} */
      const slot = { card: track.length > 0 ? -1 : card, y: 0, height: track.length > 0 ? LANE_HEIGHT : step, before: track.slice(-1), after: [] };
      track.at(-1)?.after.push(slot);
      layers[ranks[card] + track.length].push(slot);
      track.push(slot);
    }
    return tracks[card].slice(0, steps + 1);
  };
  for (const card of joined.flat()) extend(card, 0);
  const chains = links.map(({ from, to }) => {
    const chain = extend(from, ranks[to] - ranks[from] - 1), last = chain[chain.length - 1], [end] = tracks[to];
    last.after.push(end);
    end.before.push(last);
    return [...chain, end];
  });
  untangle(layers);
  straighten(layers);

  const ys = layers.flatMap((layer) => [layer[0].y, layer[layer.length - 1].y]), top = Math.min(...ys) - cardHeight / 2;
  const widths = layers.map((layer) => layer.reduce((most, slot) => Math.max(most, slot.card < 0 ? 0 : widthOf(cards[slot.card], slim)), 0));
  const filled = widths.reduce((sum, width) => sum + width, 0);
  let height = layers.length > 0 ? Math.max(...ys) - top + cardHeight / 2 : 0, x = 0;
  // A tall graph spends its spare width on gentler curves.
  const gap = Math.min(4 * LAYER_GAP, Math.max(LAYER_GAP, (0.9 * aspect * height - filled) / Math.max(1, layers.length - 1)));
  /** @type {Map<Slot, Box>} */
  const slotBoxes = new Map();
  layers.forEach((layer, rank) => {
    for (const slot of layer) slotBoxes.set(slot, { x, y: Math.round(slot.y - top), width: widths[rank] });
    x += widths[rank] + gap;
  });
  const boxOf = (/** @type {Slot} */ slot) => /** @type {Box} */ (slotBoxes.get(slot)), boxes = tracks.map(([slot]) => boxOf(slot));

  // Cards without edges stand in rows below.
  const alone = places.filter((i) => !linked.has(i)), across = Math.max(0, ...alone.map((i) => widthOf(cards[i], slim))) + ROW_GAP;
  const columns = Math.min(alone.length, Math.max(1, Math.floor(x / across), Math.round(Math.sqrt(alone.length * aspect * step / across))));
  const below = height && height + step;
  alone.forEach((card, i) => {
    boxes[card] = { x: (i % columns) * across, y: below + Math.floor(i / columns) * step + cardHeight / 2, width: across - ROW_GAP };
    height = boxes[card].y + cardHeight / 2;
  });
  const edges = links.map((link, i) => ({ ...link, path: curve(chains[i].map(boxOf)) }));
  return { boxes, edges, cardHeight, width: Math.max(1, x - gap, columns * across - ROW_GAP), height: Math.max(1, height) };
}

/** Each card comes after its parents, and one without parents just before its first child. @param {Card[]} cards */
function rankCards(cards) {
  const ranks = cards.map(() => 0), latest = cards.map(() => Infinity);
  cards.forEach((card, i) => {
    for (const parent of card.parents) ranks[i] = Math.max(ranks[i], ranks[parent] + 1);
    for (const parent of card.parents) latest[parent] = Math.min(latest[parent], ranks[i] - 1);
  });
  return ranks.map((rank, i) => (cards[i].parents.length === 0 && latest[i] < Infinity ? latest[i] : rank));
}

/** @param {Slot[]} slots @param {number} otherwise */
function meanY(slots, otherwise) {
  return slots.length === 0 ? otherwise : slots.reduce((sum, slot) => sum + slot.y, 0) / slots.length;
}

/** Orders each layer by where its neighbours are, back and forth, to spare crossings. @param {Slot[][]} layers */
function untangle(layers) {
  const spread = (/** @type {Slot[]} */ layer) => layer.forEach((slot, i) => (slot.y = (i + 0.5) / layer.length));
  layers.forEach(spread);
  for (let pass = 0; pass < 7; pass++) {
    for (const layer of pass % 2 ? layers.toReversed() : layers) {
      for (const slot of layer) slot.y = meanY(pass % 2 ? slot.after : slot.before, slot.y);
      spread(layer.sort((a, b) => a.y - b.y));
    }
  }
}

/** Moves each slot as near to its neighbours as the order allows. Slots that would overlap move as one.
 * @param {Slot[][]} layers */
function straighten(layers) {
  for (let pass = 0; pass < 40; pass++) {
    for (const layer of pass % 2 ? layers.toReversed() : layers) {
      /** @type {{sum: number, size: number}[]} */
      const runs = [];
      let used = 0;
      const offsets = layer.map((slot) => (used += slot.height) - slot.height / 2);
      layer.forEach((slot, i) => {
        const run = { sum: meanY(pass === 0 ? slot.before : [...slot.before, ...slot.after], pass === 0 ? 0 : slot.y) - offsets[i], size: 1 };
        for (let last = runs.at(-1); last && last.sum / last.size > run.sum / run.size; last = runs.at(-1)) {
          run.sum += last.sum;
          run.size += last.size;
          runs.pop();
        }
        runs.push(run);
      });
      let i = 0;
      for (const { sum, size } of runs) for (const end = i + size; i < end; i++) layer[i].y = sum / size + offsets[i];
    }
  }
}

/** @param {number[][]} layers @param {{from: number, to: number}[]} links @param {Card[]} cards @param {number} aspect @returns {Layout} */
function fold(layers, links, cards, aspect) {
  const pathOf = (/** @type {number} */ card) => cards[card].node?.path ?? "";
  const width = 190, across = width + ROW_GAP, down = CARD_HEIGHT + ROW_GAP, gap = width;
  const widthWith = (/** @type {number} */ rows) => layers.reduce((sum, layer) => sum + Math.ceil(layer.length / rows) * across + gap, -gap);
  const tallest = layers.reduce((most, layer) => Math.max(most, layer.length), 0);
  let rows = Math.min(tallest, Math.ceil(Math.sqrt(cards.length) / 2));
  while (rows < tallest && widthWith(rows) > aspect * rows * down) rows++;
  /** @type {Box[]} */
  const boxes = [];
  let x = 0;
  const blocks = layers.map((layer) => {
    const columns = Math.ceil(layer.length / rows), top = (rows - Math.ceil(layer.length / columns)) / 2;
    const block = { x, top: top * down, width: columns * across - ROW_GAP, places: layer };
    layer.sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1));
    layer.forEach((card, i) => (boxes[card] = { x: x + (i % columns) * across, y: (top + Math.floor(i / columns) + 0.5) * down, width }));
    x += block.width + gap;
    return block;
  });
  return { boxes, blocks, cardHeight: CARD_HEIGHT, edges: links.map((link) => ({ ...link, path: curve([boxes[link.from], boxes[link.to]]) })), width: x - gap, height: rows * down };
}

/** @param {Box[]} boxes an edge's ends, and the lanes between them */
function curve(boxes) {
  return boxes.map((box, i) => {
    if (i === 0) return `M${box.x + box.width} ${box.y}`;
    const from = boxes[i - 1], middle = (from.x + from.width + box.x) / 2;
    return `C${middle} ${from.y} ${middle} ${box.y} ${box.x} ${box.y}` + (i < boxes.length - 1 ? `h${box.width}` : "");
  }).join("");
}
