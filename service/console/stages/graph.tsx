import type { VNode } from 'preact';

export interface StageGraph {
  start_stage: string;
  finish_stage: string;
  stages: Record<string, { description: string; next: Record<string, unknown> }>;
}

interface Point {
  x: number;
  y: number;
}

const BOX = { width: 168, height: 34 };
const PITCH = { x: 208, y: 72 };
/** Room at each side for the edges that go around. */
const MARGIN = 64;
const NAME_CHARS = 20;

/** Each row has the stages that are first reached in that many moves. The finish has the last row to itself. */
function rowsOf({ start_stage, finish_stage, stages }: StageGraph): string[][] {
  const seen = new Set([start_stage, finish_stage]);
  const rows: string[][] = [];
  for (let row = [start_stage]; row.length > 0;) {
    rows.push(row);
    const reached = new Set(row.flatMap((name) => Object.keys(stages[name]?.next ?? {})));
    row = [...reached].filter((name) => !seen.has(name));
    row.forEach((name) => seen.add(name));
  }
  return start_stage === finish_stage ? rows : [...rows, [finish_stage]];
}

/** A move to the next row goes straight down. One that skips rows goes around on the left, and one back on the right. */
function pathOf(from: Point, to: Point): string {
  const [half, middle] = [BOX.width / 2, BOX.height / 2];
  if (to.y - from.y === PITCH.y) {
    const bend = (from.y + to.y) / 2;
    return `M${from.x} ${from.y + middle}C${from.x} ${bend} ${to.x} ${bend} ${to.x} ${to.y - middle}`;
  }
  if (from !== to && from.y === to.y) {
    const side = Math.sign(to.x - from.x);
    const y = from.y + side * middle;
    return `M${from.x + side * 40} ${y}Q${(from.x + to.x) / 2} ${y + side * 30} ${to.x - side * 40} ${y}`;
  }
  const side = to.y > from.y ? -1 : 1;
  const [x1, x2] = [from.x + side * half, to.x + side * half];
  const reach = side * Math.min(30 + Math.abs(to.y - from.y) / 6, MARGIN + 10);
  const [y1, y2] = [from.y - side * 7, to.y + side * 7];
  return `M${x1} ${y1}C${x1 + reach} ${y1} ${x2 + reach} ${y2} ${x2} ${y2}`;
}

export function Graph({ tool, current }: { tool: StageGraph; current?: string }): VNode {
  const rows = rowsOf(tool);
  const width = (Math.max(...rows.map((row) => row.length)) - 1) * PITCH.x + BOX.width + 2 * MARGIN;
  const height = (rows.length - 1) * PITCH.y + BOX.height + 8;
  const points = new Map(
    rows.flatMap((row, depth) =>
      row.map((name, index): [string, Point] => [
        name,
        { x: width / 2 + (index - (row.length - 1) / 2) * PITCH.x, y: 4 + BOX.height / 2 + depth * PITCH.y },
      ]),
    ),
  );
  const nextOf = (name: string): string[] => Object.keys(tool.stages[name]?.next ?? {});
  return (
    <svg class="graph" role="list" viewBox={`0 0 ${width} ${height}`} width={width}>
      <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
        <path d="M0 0l8 4-8 4z" />
      </marker>
      {[...points].flatMap(([name, from]) =>
        nextOf(name).map((next) => (
          <path
            class={name === current ? 'edge legal' : 'edge'}
            d={pathOf(from, points.get(next) ?? from)}
            marker-end="url(#arrow)"
          />
        )),
      )}
      {[...points].map(([name, { x, y }]) => (
        <g
          key={name}
          role="listitem"
          aria-current={name === current ? 'step' : undefined}
          aria-label={`${name}, then ${nextOf(name).join(' or ') || 'nothing'}`}
        >
          <title>{tool.stages[name]?.description || name}</title>
          <rect
            x={x - BOX.width / 2}
            y={y - BOX.height / 2}
            {...BOX}
            rx={name === tool.finish_stage ? 17 : 7}
          />
          <text x={x} y={y}>
            {name.length > NAME_CHARS ? `${name.slice(0, NAME_CHARS - 1)}…` : name}
          </text>
        </g>
      ))}
    </svg>
  );
}
