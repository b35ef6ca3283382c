"use strict";

// The order of these follows Cell in damage.hpp.
const STATES = [
  ["right", [222, 232, 224]],
  ["wrong", [207, 34, 46]],
  ["zero", [9, 105, 218]],
  ["NaN or Inf", [163, 60, 220]],
  ["unwritten", [230, 150, 0]],
];
const PADDING = [205, 205, 205];
const LEFT = 48;
const TOP = 18;
const LARGEST_CELL = 48;

const bytesOf = (text) => Uint8Array.from(atob(text ?? ""), (character) => character.charCodeAt(0));
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function bf16(bits) {
  const value = new Float32Array(Uint32Array.of(bits << 16).buffer)[0];
  return `${Number(value.toPrecision(5))} (0x${bits.toString(16).padStart(4, "0")})`;
}

function hsl(hue, lightness) {
  const channel = (phase) => {
    const turn = (phase + hue / 30) % 12;
    return 255 * (lightness - 0.75 * Math.min(lightness, 1 - lightness) * clamp(Math.min(turn - 3, 9 - turn), -1, 1));
  };
  return [channel(0), channel(8), channel(4)];
}

// A model gives the colour of a rectangle of cells, and words for one cell.
function errorModel(data) {
  const cells = bytesOf(data.cells);
  const [expected, actual] = [data.expected, data.actual].map((text) => new Uint16Array(bytesOf(text).buffer));
  const [cols, rowStep, colStep] = [data.cols, data.rowStep, data.colStep].map(Number);
  return {
    rows: cells.length / cols, cols, rowStep, colStep,
    legend: STATES.filter((_, state) => cells.includes(state)),
    // The worst state wins, so that one wrong element shows at any zoom.
    colour(top, bottom, left, right) {
      let worst = 0;
      for (let row = top; row < bottom; row++) {
        for (let col = left; col < right; col++) worst = Math.max(worst, cells[row * cols + col]);
      }
      return STATES[worst][1];
    },
    label: () => "",
    describe(index) {
      const values = expected.length ? `; expected ${bf16(expected[index])}, actual ${bf16(actual[index])}` : "";
      return STATES[cells[index]][0] + values;
    },
  };
}

function layoutModel(data) {
  const bytes = bytesOf(data.bytes);
  const sources = new Int32Array(bytesOf(data.sources).buffer);
  const [cols, width] = [data.cols, data.sourceWidth].map(Number);
  const colours = Array.from(bytes, (byte, index) => {
    if (!sources.length) return hsl((byte * 47) % 360, 0.62);
    if (sources[index] < 0) return PADDING;
    return hsl(((Math.floor(sources[index] / width) % 32) * 360) / 32, 0.4 + (0.45 * (sources[index] % width)) / width);
  });
  return {
    rows: Math.ceil(bytes.length / cols), cols, rowStep: 1, colStep: 1,
    legend: sources.some((source) => source < 0) ? [["padding", PADDING]] : [],
    hint: sources.length ? "Hue is the row that a byte belongs to; lightness is its column." : "Colour is a byte's value.",
    colour: (top, _, left) => colours[top * cols + left] ?? PADDING,
    label: (index) => bytes[index] ?? "",
    describe(index) {
      const source = sources[index];
      const origin = source < 0 ? ", padding" : `, from row ${Math.floor(source / width)}, column ${source % width}`;
      return `offset ${index}, byte ${bytes[index]}${source === undefined ? "" : origin}`;
    },
  };
}

// One direction of a view: `pixels` show the cells from `start` on.
class Axis {
  constructor(cells, pixels) {
    this.cells = cells;
    this.fitted = Math.min(pixels / cells, LARGEST_CELL);
    this.pixels = Math.round(this.fitted * cells);
    this.size = this.fitted;
    this.start = 0;
  }
  cellAt(pixel) { return Math.min(Math.floor(this.start + pixel / this.size), this.cells - 1); }
  pixelOf(cell) { return (cell - this.start) * this.size; }
  pan(pixels) { this.start = clamp(this.start - pixels / this.size, 0, this.cells - this.pixels / this.size); }
  resize(size, pixel) {
    this.start += pixel / this.size;
    this.size = clamp(size, this.fitted, LARGEST_CELL);
    this.pan(pixel);
  }
  ticks(gap) {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(gap / this.size)));
    const ticks = [];
    for (let cell = Math.ceil(this.start / step) * step; cell <= this.cellAt(this.pixels - 1); cell += step) ticks.push(cell);
    return ticks;
  }
}

class Viewer {
  constructor(figure) {
    this.model = (figure.dataset.cells ? errorModel : layoutModel)(figure.dataset);
    this.canvas = figure.querySelector("canvas");
    this.readout = figure.querySelector("output");
    for (const [name, colour] of this.model.legend) {
      const entry = figure.querySelector(".legend").appendChild(document.createElement("span"));
      entry.appendChild(document.createElement("i")).style.background = `rgb(${colour})`;
      entry.append(name);
    }
    figure.querySelector(".legend").append(this.model.hint ?? "");
    const [closer, further, whole] = figure.querySelectorAll("button");
    closer.onclick = () => this.zoom(2, 0, 0);
    further.onclick = () => this.zoom(0.5, 0, 0);
    whole.onclick = () => this.fit();
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX - LEFT, event.offsetY - TOP);
    };
    this.canvas.onpointermove = (event) => this.point(event);
    addEventListener("resize", () => this.fit());
    this.fit();
  }

  fit() {
    this.canvas.width = this.canvas.clientWidth;
    this.x = new Axis(this.model.cols, this.canvas.width - LEFT);
    this.y = new Axis(this.model.rows, 384);
    this.canvas.height = this.y.pixels + TOP;
    this.canvas.style.height = `${this.canvas.height}px`;
    this.draw();
  }

  // Cells may start out stretched to fill the view, and become square as it closes in.
  zoom(factor, x, y) {
    const size = factor * Math.min(this.x.size, this.y.size);
    this.x.resize(size, x);
    this.y.resize(size, y);
    this.draw();
  }

  point(event) {
    if (event.buttons) {
      this.x.pan(event.movementX);
      this.y.pan(event.movementY);
      this.draw();
    }
    const [x, y] = [event.offsetX - LEFT, event.offsetY - TOP];
    if (x < 0 || y < 0 || x >= this.x.pixels) return;
    const [row, col] = [this.y.cellAt(y), this.x.cellAt(x)];
    const { rowStep, colStep, cols } = this.model;
    this.readout.value = `Row ${row * rowStep}, column ${col * colStep}: ${this.model.describe(row * cols + col)}`;
  }

  draw() {
    const { x, y, model } = this;
    const context = this.canvas.getContext("2d");
    const image = context.createImageData(x.pixels, y.pixels);
    for (let down = 0; down < y.pixels; down++) {
      const [top, bottom] = [y.cellAt(down), y.cellAt(down + 1) + (y.size < 1 ? 1 : 0)];
      for (let across = 0; across < x.pixels; across++) {
        const [left, right] = [x.cellAt(across), x.cellAt(across + 1) + (x.size < 1 ? 1 : 0)];
        const onGrid = (x.size >= 8 && right > left) || (y.size >= 8 && bottom > top);
        const at = 4 * (down * x.pixels + across);
        image.data.set(model.colour(top, Math.max(bottom, top + 1), left, Math.max(right, left + 1)), at);
        image.data[at + 3] = onGrid ? 110 : 255;
      }
    }
    context.clearRect(0, 0, this.canvas.width, this.canvas.height);
    context.putImageData(image, LEFT, TOP);
    context.font = "11px monospace";
    context.textBaseline = "top";
    context.fillStyle = "#111";
    for (const row of x.size >= 26 && y.size >= 14 ? y.ticks(1) : []) {
      for (const col of x.ticks(1)) {
        context.fillText(model.label(row * model.cols + col), LEFT + x.pixelOf(col) + 3, TOP + y.pixelOf(row) + 3);
      }
    }
    context.fillStyle = "#7d8590";
    for (const col of x.ticks(44)) context.fillText(col * model.colStep, LEFT + x.pixelOf(col), 3);
    context.textAlign = "right";
    for (const row of y.ticks(20)) context.fillText(row * model.rowStep, LEFT - 5, TOP + y.pixelOf(row));
    context.textAlign = "left";
  }
}

for (const figure of document.querySelectorAll("figure")) new Viewer(figure);
