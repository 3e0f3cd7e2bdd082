// When each thread ran, and when the program was waiting for it. A thread's `running` and each of its
// `critical` have one digit for each slice of time, from 0 for none of the slice to 9 for all of it. A
// space stands for a slice in which the thread did not exist, or that the trace did not keep.

const LANE = 20;
const NAME_WIDTH = 170;
const AXIS_HEIGHT = 20;
const LEAST_SLICES = 20;

class Timeline {
  constructor(canvas, data) {
    Object.assign(this, { canvas, data, slices: data.threads[0].running.length });
    [this.from, this.span] = [0, this.slices];
    canvas.onkeydown = onKeys({
      ArrowLeft: () => this.move(this.from - this.span / 4, this.span),
      ArrowRight: () => this.move(this.from + this.span / 4, this.span),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      Escape: () => this.move(0, this.slices),
    });
    canvas.ondblclick = (event) => this.zoom(0.25, Math.max(event.offsetX - NAME_WIDTH, 0) / this.width);
    canvas.onmousemove = (event) =>
      event.buttons === 1 && this.move(this.from - (event.movementX * this.span) / this.width, this.span);
  }

  show(point) {
    this.point = point;
    this.draw();
  }

  move(from, span) {
    this.span = span;
    this.from = Math.min(Math.max(from, 0), this.slices - span);
    this.draw();
  }

  // `fixedAt` is the share of the width at which the time stays in place.
  zoom(factor, fixedAt = 0.5) {
    const span = Math.min(Math.max(this.span * factor, LEAST_SLICES), this.slices);
    this.move(this.from + (this.span - span) * fixedAt, span);
  }

  drawShares(context, digits, bottom, colour, shareOf = (digit) => digit / 9) {
    context.fillStyle = colour;
    for (let x = 0; x < this.width; x++) {
      const first = Math.floor(this.from + (x * this.span) / this.width);
      const end = Math.max(Math.floor(this.from + ((x + 1) * this.span) / this.width), first + 1);
      const known = [...digits.slice(first, end).replaceAll(" ", "")];
      const height = ((LANE - 4) * known.reduce((sum, digit) => sum + shareOf(digit), 0)) / known.length;
      context.fillRect(NAME_WIDTH + x, bottom - height, 1, height);
    }
  }

  drawAxis(context) {
    const [start, length] = [this.from, this.span].map((slices) => slices * this.data.slice_ns);
    const power = 10 ** Math.floor(Math.log10(length / 5));
    const step = power * [1, 2, 5, 10].find((factor) => length / (power * factor) <= this.width / 90 || factor === 10);
    context.fillStyle = themeColour("--faint");
    for (let time = Math.ceil(start / step) * step; time < start + length; time += step) {
      const x = NAME_WIDTH + ((time - start) / length) * this.width;
      context.fillRect(x, 2, 1, AXIS_HEIGHT - 6);
      context.fillText(time ? duration(time) : "0", x + 4, AXIS_HEIGHT / 2 - 1);
    }
  }

  draw() {
    const { context, width } = surface(this.canvas, AXIS_HEIGHT + this.data.threads.length * LANE);
    const [text, idle, running, critical] = ["--text", "--idle", "--running", "--critical"].map(themeColour);
    this.width = Math.max(width - NAME_WIDTH, 1);
    this.drawAxis(context);
    this.data.threads.forEach((thread, index) => {
      const top = AXIS_HEIGHT + index * LANE;
      context.fillStyle = text;
      label(context, thread.name, 0, top + LANE / 2, NAME_WIDTH - 10);
      this.drawShares(context, thread.running, top + LANE - 2, idle, () => 1);
      this.drawShares(context, thread.running, top + LANE - 2, running);
      this.drawShares(context, thread.critical[this.point] ?? "", top + LANE - 2, critical);
    });
  }
}
