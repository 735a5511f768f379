// Strings become text nodes here and never markup, so what users write stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

export function say(id, text, className = "") {
  Object.assign($(id), { textContent: text, className });
}
