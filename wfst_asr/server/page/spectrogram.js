// A recording's spectrogram, with words over it.

const HIGHEST_HERTZ = 8000;
const RANGE_DECIBELS = 62;
const COLUMNS = 500;
const KEPT_SECONDS = 600;
const LABEL_HEIGHT = 28;
const COLOURS = [[11, 10, 26], [59, 22, 110], [160, 46, 122], [241, 105, 80], [253, 232, 170]];

// The latest minutes of a source.
export class Tape {
  chunks = [];
  length = 0;

  constructor(rate) {
    this.rate = rate;
  }

  get seconds() {
    return this.length / this.rate;
  }

  add(samples) {
    this.chunks.push({ at: this.length, samples });
    this.length += samples.length;
    while (this.length - this.chunks[0].at > (KEPT_SECONDS + 1) * this.rate) this.chunks.shift();
  }

  cut(start, end) {
    const first = Math.round(start * this.rate);
    const out = new Float32Array(Math.round((end - start) * this.rate));
    for (const { at, samples } of this.chunks) {
      const [from, to] = [Math.max(first - at, 0), first + out.length - at];
      if (from < samples.length && from < to) out.set(samples.subarray(from, to), at + from - first);
    }
    return out;
  }
}

export function draw(canvas, tape, start, end, words = []) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.drawImage(picture(tape.cut(start, end), tape.rate), 0, LABEL_HEIGHT, width, height - LABEL_HEIGHT);
  const place = (seconds) => ((seconds - start) / (end - start)) * width;
  Object.assign(pen, { font: "600 13px system-ui, sans-serif", textAlign: "center" });
  for (const { word, start, end } of words) {
    const [left, right] = [place(start), place(end)];
    pen.fillStyle = "#ffffff50";
    for (const edge of [left, right]) pen.fillRect(edge, LABEL_HEIGHT, 1, height);
    pen.fillStyle = "#4338ca";
    pen.fillRect(left + 1, 3, right - left - 1, LABEL_HEIGHT - 6);
    pen.fillStyle = "white";
    pen.fillText(word, (left + right) / 2, LABEL_HEIGHT / 2 + 4, Math.max(right - left - 4, 8));
  }
  const timed = words.map(({ word, start }) => `${word} at ${start.toFixed(2)} s`);
  canvas.setAttribute("aria-label", ["A spectrogram", ...timed].join(", "));
}

function picture(samples, rate) {
  const size = 2 ** Math.round(Math.log2(0.02 * rate));
  const rows = Math.min(size / 2, Math.round((HIGHEST_HERTZ / rate) * size));
  const levels = new Float32Array(rows * COLUMNS);
  const window = Float32Array.from({ length: size }, (_, i) => Math.sin((Math.PI * i) / size) ** 2);
  for (let column = 0; column < COLUMNS; column++) {
    const first = Math.round(((column + 0.5) / COLUMNS) * samples.length) - size / 2;
    const real = window.map((weight, i) => weight * (samples[first + i] ?? 0));
    const imaginary = transform(real);
    for (let row = 0; row < rows; row++) {
      // Speech falls off with frequency, and this tilt shows its higher formants.
      const power = (real[row] ** 2 + imaginary[row] ** 2) * (row + 1);
      levels[(rows - 1 - row) * COLUMNS + column] = 10 * Math.log10(power + 1e-12);
    }
  }
  const floor = levels.reduce((a, b) => Math.max(a, b), 10) - RANGE_DECIBELS;
  const image = new ImageData(COLUMNS, rows);
  levels.forEach((level, i) => {
    const shade = Math.min(Math.max((level - floor) / RANGE_DECIBELS, 0), 0.999) * (COLOURS.length - 1);
    const [low, high] = [COLOURS[Math.floor(shade)], COLOURS[Math.floor(shade) + 1]];
    for (let c = 0; c < 3; c++) image.data[4 * i + c] = low[c] + (high[c] - low[c]) * (shade % 1);
    image.data[4 * i + 3] = 255;
  });
  const sheet = new OffscreenCanvas(COLUMNS, rows);
  sheet.getContext("2d").putImageData(image, 0, 0);
  return sheet;
}

// A radix-2 FFT in place, which returns the imaginary parts.
function transform(real) {
  const size = real.length;
  const imaginary = new Float32Array(size);
  for (let i = 1, j = 0; i < size; i++) {
    let bit = size >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j ^= bit;
    if (i < j) [real[i], real[j]] = [real[j], real[i]];
  }
  for (let half = 1; half < size; half *= 2) {
    for (let k = 0; k < half; k++) {
      const cos = Math.cos((Math.PI * k) / half);
      const sin = -Math.sin((Math.PI * k) / half);
      for (let a = k, b = k + half; b < size; a += 2 * half, b += 2 * half) {
        const x = real[b] * cos - imaginary[b] * sin;
        const y = real[b] * sin + imaginary[b] * cos;
        real[b] = real[a] - x;
        imaginary[b] = imaginary[a] - y;
        real[a] += x;
        imaginary[a] += y;
      }
    }
  }
  return imaginary;
}
