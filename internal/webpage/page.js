// The server writes times in UTC. This puts them in the reader's own zone.
function localizeTimes(root) {
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  const when = { ...clock, year: "numeric", month: "short", day: "numeric", timeZoneName: "short" };
  const forms = localizeTimes.forms ??= {
    when: new Intl.DateTimeFormat(undefined, when),
    clock: new Intl.DateTimeFormat(undefined, clock),
    day: new Intl.DateTimeFormat(undefined, { ...clock, second: undefined, month: "short", day: "numeric" }),
    instant: new Intl.DateTimeFormat(undefined, { ...clock, fractionalSecondDigits: 3 }),
  };
  const today = new Date().toDateString();
  for (const element of root.querySelectorAll("time[data-form]")) {
    const at = new Date(element.dateTime), form = element.dataset.form;
    element.textContent = forms[form === "clock" && at.toDateString() !== today ? "day" : form].format(at);
    element.title = forms.when.format(at);
  }
}

// morph makes an element like another. Children are matched by their ids, or else by their order.
function morph(old, fresh) {
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.hasAttribute("data-still")) return;

  const ids = new Set([...fresh.children].map(child => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const kept = new Set([...old.children].map(child => child.id));
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    while (node.id && kept.has(node.id) && next && next.id !== node.id) next = removeAndGoOn(next);
    if (next?.nodeName !== node.nodeName || next.id !== node.id) {
      old.insertBefore(node, next);
      continue;
    }
    if (node.nodeType === Node.ELEMENT_NODE) morph(next, node);
    else if (next.nodeValue !== node.nodeValue) next.nodeValue = node.nodeValue;
    next = next.nextSibling;
  }
  while (next) next = removeAndGoOn(next);
}

function removeAndGoOn(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// A part that is marked data-refresh is brought in line with the server every few seconds, while the page can be seen.
async function keepFresh(part) {
  let isPressed = false;
  addEventListener("pointerdown", () => isPressed = true);
  for (const type of ["pointerup", "pointercancel", "blur", "contextmenu"]) addEventListener(type, () => isPressed = false);
  while (part.hasAttribute("data-refresh")) {
    await new Promise(resolve => setTimeout(resolve, 3000));
    if (document.hidden) continue;
    // A login that has run out leads to another page, which lacks the part.
    const text = await fetch(location.href, { signal: AbortSignal.timeout(30000) }).then(answer => answer.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById(part.id);
    document.getElementById("stopped").hidden = Boolean(fresh);
    if (fresh && !isPressed) {
      localizeTimes(fresh);
      morph(part, fresh);
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  localizeTimes(document);
  // What an action has done is said once, and not again after a reload.
  const place = document.querySelector("[data-place]")?.dataset.place;
  if (place) history.replaceState(null, "", place);
  document.querySelectorAll("[data-refresh]").forEach(keepFresh);
});
