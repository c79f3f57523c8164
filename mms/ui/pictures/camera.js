// Moving and zooming a picture, by pointer and by keys.

const KEY_PIXELS = 60;
const DRAG_PIXELS = 4;
export const ZOOM_STEP = 1.4;

function fromMiddle(frame, { clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2];
}

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #onMove;
  // The last event of each pointer that is down: one drags, and two pinch.
  #pointers = new Map();

  constructor(onMove) {
    this.#onMove = onMove;
  }

  pan(x, y) {
    this.#set(this.x + x, this.y + y, this.scale);
  }

  /** The point (x, y), measured from the middle of the frame, stays where it is. */
  zoom(factor, x = 0, y = 0) {
    const ratio = Math.min(Math.max(this.scale * factor, 0.5), 20) / this.scale;
    this.#set(x + (this.x - x) * ratio, y + (this.y - y) * ratio, this.scale * ratio);
  }

  reset() {
    this.#set(0, 0, 1);
  }

  #set(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.#onMove();
  }

  /** For the element that frames the picture. */
  listeners = {
    onwheel: (event) => {
      event.preventDefault();
      // A pinch on a touchpad arrives as a wheel with Ctrl, in small steps.
      const factor = Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002));
      this.zoom(factor, ...fromMiddle(event.currentTarget, event));
    },
    onpointerdown: (event) => {
      if (event.isPrimary) this.#pointers.clear();
      if (event.button === 0) this.#pointers.set(event.pointerId, event);
    },
    onpointerup: ({ pointerId }) => {
      this.#pointers.delete(pointerId);
    },
    onpointermove: (event) => {
      const { currentTarget: frame, pointerId } = event;
      const last = this.#pointers.get(pointerId);
      if (!event.buttons || !last) return;
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      // Capturing only once it moves leaves a click to the entity under it.
      if (!frame.hasPointerCapture(pointerId) && Math.hypot(x, y) < DRAG_PIXELS) return;
      frame.setPointerCapture(pointerId);
      this.#pointers.set(pointerId, event);
      const other = [...this.#pointers.values()].find((it) => it.pointerId !== pointerId);
      if (!other) return this.pan(x, y);
      const reach = (it) => Math.hypot(it.clientX - other.clientX, it.clientY - other.clientY) || 1;
      this.zoom(reach(event) / reach(last), ...fromMiddle(frame, other));
    },
    ondragstart: (event) => event.preventDefault(),
    onkeydown: (event) => {
      const action = {
        ArrowLeft: () => this.pan(KEY_PIXELS, 0),
        ArrowRight: () => this.pan(-KEY_PIXELS, 0),
        ArrowUp: () => this.pan(0, KEY_PIXELS),
        ArrowDown: () => this.pan(0, -KEY_PIXELS),
        "+": () => this.zoom(ZOOM_STEP),
        "=": () => this.zoom(ZOOM_STEP),
        "-": () => this.zoom(1 / ZOOM_STEP),
        0: () => this.reset(),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    },
  };
}
