// Describing elements, and bringing the document into line with a description.
//
// Elements are changed in place, so a redraw keeps the focus, the selection, the scroll position
// and whatever was typed. Strings only ever become text nodes and attribute values.

const SVG = "http://www.w3.org/2000/svg";

/**
 * `selector` is "tag.class.class". Among the optional `props`, `key` identifies an element among
 * its siblings, `on…` are listeners, `style` is an object, and the rest are attributes. `held` is a
 * control's value, for one that must follow the description even after the user has changed it.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const props = children[0]?.constructor === Object ? children.shift() : {};
  return new Description(
    tag,
    { ...props, class: classes.concat(props.class || []).join(" ") || null },
    children,
  );
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

export function draw(parent, ...children) {
  const wanted = new Map(identify(children, ""));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (wanted.has(node.identity)) kept.set(node.identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = kept.get(identity) ?? Object.assign(create(parent, child), { identity });
    if (child instanceof Description) update(node, child);
    else if (node.data !== String(child)) node.data = child;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// An unkeyed child is known by its place in the nested lists, so one that comes and goes
// (`condition && h(…)`) doesn't disturb its siblings.
function* identify(children, path) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* identify(child, `${path}${index}/`);
    else if (child instanceof Description) {
      const { key } = child.props;
      yield [`${path}${child.tag} ${key === undefined ? index : `=${key}`}`, child];
    } else if (child || child === 0) yield [`${path}${index}`, child];
  }
}

function create(parent, child) {
  if (!(child instanceof Description)) return document.createTextNode("");
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(element, { props, children }) {
  const before = element.props ?? {};
  element.props = props;
  draw(element, ...children); // first, since a list can only hold one of its options
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name === "held") {
      if (element.value !== value) element.value = value; // setting it would move the caret
    } else if (name === "style") {
      element.removeAttribute(name);
      for (const entry of Object.entries(value ?? {})) element.style.setProperty(...entry);
    } else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

export function focus(selector) {
  document.querySelector(selector)?.focus();
}
