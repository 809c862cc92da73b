const data = {...replays[0], flights: replays.flatMap(replay => replay.flights)};
const unpack = text => text && new Int16Array(Uint8Array.from(atob(text), c => c.charCodeAt(0)).buffer);
const frames = data.seconds.length, users = unpack(data.users), backdrop = data.backdrop, MARGIN = 14;
const [play, time, clock, lines] = ["play", "time", "clock", "lines"].map(id => document.getElementById(id));

function line(pen, points, strokeStyle, lineWidth) {
  Object.assign(pen, {strokeStyle, lineWidth}).beginPath();
  points.forEach(point => pen.lineTo(...point));
  pen.stroke();
}

function label(pen, text, x, y) {
  Object.assign(pen, {font: "600 11px system-ui, sans-serif", strokeStyle: "#fff", lineWidth: 3, lineJoin: "round", fillStyle: "#111"});
  const left = Math.min(x, pen.canvas.clientWidth - pen.measureText(text).width - 2);
  pen.strokeText(text, left, y);
  pen.fillText(text, left, y);
}

const hills = data.shade && Object.assign(document.createElement("canvas"), {width: data.shade[0].length, height: data.shade.length});
hills?.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(data.shade.flat().flatMap(grey => [grey, grey, grey - 4, 255])), hills.width), 0, 0);

class Panel {
  constructor(figure, flight) {
    for (const key of ["drones", "battery", "onAir", "server", "altitude", "power", "relieved", "nextHop"]) flight[key] = unpack(flight[key]);
    const canvas = figure.querySelector("canvas");
    Object.assign(this, {flight, canvas, pen: canvas.getContext("2d"), caption: figure.querySelector(".coverage")});
    this.drones = flight.battery.length / frames;
    this.chosen = -1;
    canvas.onpointermove = canvas.onpointerdown = event => this.choose(event.offsetX, event.offsetY);
    canvas.onpointerleave = event => event.pointerType === "mouse" && this.choose(-99, -99);
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(figure);
  }

  choose(x, y) {
    const gaps = this.stations.map(point => Math.hypot(point[0] - x, point[1] - y)), least = Math.min(...gaps);
    const chosen = least < 24 ? gaps.indexOf(least) : -1;
    if (chosen !== this.chosen) Object.assign(this, {chosen}).draw();
  }

  atMetres([x, y]) {
    return [MARGIN + x * this.scale, MARGIN + (backdrop.area_m[1] - y) * this.scale];
  }

  at(points, k) {
    return this.atMetres(backdrop.area_m.map((side, axis) => points[2 * k + axis] / data.units * side));
  }

  draw() {
    const {canvas, pen, flight} = this, frame = Number(time.value), [widthM, heightM] = backdrop.area_m;
    const room = canvas.clientWidth, tallest = Math.max(320, innerHeight - 150);
    this.scale = Math.min((room - 2 * MARGIN) / widthM, (tallest - 2 * MARGIN) / heightM);
    const height = Math.ceil(heightM * this.scale + 2 * MARGIN + 14);
    Object.assign(canvas, {width: room * devicePixelRatio, height: height * devicePixelRatio}).style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.stations = Array.from({length: this.drones}, (_, drone) => this.at(flight.drones, frame * this.drones + drone));
    this.stations.push(...backdrop.towers_m.map(point => this.atMetres(point)));
    this.drawGround();
    this.drawUsers(frame);
    if (backdrop.base_m) this.drawBase(frame);
    this.drawStations(frame);
    this.drawScale(height - 10);
    this.caption.textContent = `${Math.round(100 * flight.coverage[frame])}% served`;
  }

  drawGround() {
    const pen = this.pen, area = new Path2D();
    area.rect(MARGIN, MARGIN, ...backdrop.area_m.map(side => side * this.scale));
    Object.assign(pen, {fillStyle: "#f4f4f0"}).fill(area);
    pen.save();
    pen.clip(area);
    if (hills) pen.drawImage(hills, MARGIN, MARGIN, ...backdrop.area_m.map(side => side * this.scale));
    for (const ring of backdrop.areas_m) line(pen, [...ring, ring[0]].map(corner => this.atMetres(corner)), "#a6761d", 1);
    const size = backdrop.sites_m.length > 100 ? 2 : 7;
    pen.fillStyle = "#a6761d70";
    for (const [x, y] of backdrop.sites_m.map(site => this.atMetres(site))) pen.fillRect(x - size / 2, y - size / 2, size, size);
    pen.beginPath();
    for (const ring of backdrop.no_fly) {
      pen.moveTo(...this.atMetres(ring.at(-1)));
      ring.forEach(corner => pen.lineTo(...this.atMetres(corner)));
    }
    Object.assign(pen, {fillStyle: "#b3261e30", strokeStyle: "#b3261e", lineWidth: 1}).fill("evenodd");
    pen.stroke();
    pen.restore();
  }

  drawUsers(frame) {
    const pen = this.pen, size = data.shown > 500 ? 1.8 : 2.4;
    for (let k = frame * data.shown; k < (frame + 1) * data.shown; k++) {
      const [x, y] = this.at(users, k), server = this.flight.server[k];
      const strength = this.chosen < 0 || this.chosen === server ? 1 : 0.15;
      if (server >= 0) {
        pen.globalAlpha = strength * 0.3;
        if (lines.checked) line(pen, [[x, y], this.stations[server]], data.colours[server], 0.8);
        Object.assign(pen, {fillStyle: data.colours[server], globalAlpha: strength}).beginPath();
        pen.arc(x, y, size, 0, 2 * Math.PI);
        pen.fill();
      } else if (server === -1) {
        pen.globalAlpha = strength;
        for (const side of [size, -size]) line(pen, [[x - size, y - side], [x + size, y + side]], "#000", 1);
      }
    }
    pen.globalAlpha = 1;
  }

  drawBase(frame) {
    const {pen, flight, drones} = this, base = this.atMetres(backdrop.base_m), [x, y] = base, TO_MAST = -1;
    this.stations.slice(0, drones).forEach((place, drone) => {
      const hop = flight.nextHop?.[frame * drones + drone];
      if (hop >= TO_MAST) line(pen, [place, hop === TO_MAST ? base : this.stations[hop]], "#111", 2);
      pen.setLineDash([6, 4]);
      if (flight.relieved[frame * drones + drone]) line(pen, [base, place], "#e69f00", 2.5);
      pen.setLineDash([]);
    });
    line(pen, [[x, y - 8], [x + 8, y], [x, y + 8], [x - 8, y], [x, y - 8]], "#000", 2);
    Object.assign(pen, {fillStyle: "#e69f00"}).fill();
    label(pen, "base", x + 9, y + 14);
  }

  drawStations(frame) {
    const {pen, flight, drones} = this, size = drones > 20 ? 5 : 8;
    this.stations.forEach(([x, y], station) => {
      const colour = data.colours[station], k = frame * drones + station;
      if (station >= drones) {
        Object.assign(pen, {fillStyle: colour}).fillRect(x - 6, y - 6, 12, 12);
        Object.assign(pen, {strokeStyle: "#000", lineWidth: 1.5}).strokeRect(x - 6, y - 6, 12, 12);
        return label(pen, `tower ${station}`, x + 9, y - 4);
      }
      const detailed = drones <= 20 || station === this.chosen;
      if (detailed) line(pen, Array.from({length: frame + 1}, (_, past) => this.at(flight.drones, past * drones + station)), colour, 1.3);
      line(pen, [[x, y - size], [x + size, y + 0.7 * size], [x - size, y + 0.7 * size], [x, y - size]], "#000", 2);
      Object.assign(pen, {fillStyle: flight.onAir[k] ? colour : "#fff"}).fill();
      line(pen, [[x - size, y + size + 2], [x + size, y + size + 2]], "#ccc", 3);
      line(pen, [[x - size, y + size + 2], [x - size + size * flight.battery[k] / 50, y + size + 2]], "#333", 3);
      const settings = [flight.altitude && `${flight.altitude[k]} m`, flight.power && `${flight.power[k]} dBm`].filter(Boolean);
      label(pen, detailed && settings.length ? `${station}: ${settings.join(", ")}` : `${station}`, x + size, y - 4);
    });
  }

  drawScale(y) {
    const mostM = Math.max(backdrop.area_m[0] / 4, 60 / this.scale), decade = 10 ** Math.floor(Math.log10(mostM));
    const lengthM = decade * [5, 2, 1].find(factor => factor * decade <= mostM), end = MARGIN + lengthM * this.scale;
    line(this.pen, [[MARGIN, y - 5], [MARGIN, y], [end, y], [end, y - 5]], "#111", 1.5);
    label(this.pen, lengthM >= 1000 ? `${lengthM / 1000} km` : `${lengthM} m`, end + 6, y + 2);
  }
}

const panels = [...document.querySelectorAll("figure.map")].map((figure, k) => new Panel(figure, data.flights[k]));

function draw() {
  const seconds = Math.round(data.seconds[time.value]);
  clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} min`;
  panels.forEach(panel => panel.draw());
}

time.max = frames - 1;
document.getElementById("legend").textContent = [
  backdrop.towers_m.length && "Squares are towers.",
  backdrop.sites_m.length && "Brown marks are work sites.",
  backdrop.base_m && "A dashed line joins the base to a drone that has just been relieved.",
  data.flights[0].nextHop && "Black lines are the hops of the backhaul.",
  backdrop.no_fly.length && "Red areas are no-fly zones.",
  data.shown < backdrop.users && `${data.shown} of the ${backdrop.users} users are drawn.`,
].filter(Boolean).join(" ");

let timer = null;
play.onclick = () => {
  timer = timer ? clearInterval(timer) : setInterval(() => { time.value = (Number(time.value) + 1) % frames; draw(); }, 150);
  play.textContent = timer ? "Pause" : "Play";
};
time.oninput = lines.onchange = draw;
draw();
