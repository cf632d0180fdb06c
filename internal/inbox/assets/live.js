// The page is loaded once. After that, the parts that are marked data-live are brought in line with
// what the server has: each second, and after each click. Elements that are still there stay as they
// are, so the focus, a selection and the scroll positions survive.
const list = document.getElementById("list"), reader = document.getElementById("reader"), search = document.querySelector("[role=search]");

// Rows do not move under a pointer that is about to click one.
let pressed = false, movedAt = -Infinity;
addEventListener("pointerdown", event => pressed = Boolean(event.target.closest("a, button")));
addEventListener("pointermove", event => pressed &&= event.buttons > 0);
for (const type of ["pointerup", "pointercancel", "blur", "contextmenu"]) addEventListener(type, () => setTimeout(() => pressed = false));
list.addEventListener("pointermove", () => movedAt = performance.now());
const isAiming = () => pressed || performance.now() - movedAt < 600;

const without = (query, ...names) => new URLSearchParams([...new URLSearchParams(query)].filter(([name]) => !names.includes(name)));
const listOf = query => [...without(query, "id")].sort().join();
let shown = location.search, latest = 0, asked = 0;

// load shows the page of the present URL. A refresh gives way to what the reader is doing.
async function load(isRefresh) {
  if (isRefresh && asked) return;
  const turn = ++latest, wanted = location.search, query = new URLSearchParams(wanted), sameList = listOf(wanted) === listOf(shown);
  if (document.getElementById("message-" + query.get("id"))) query.set("have", "");
  const rows = [...list.querySelectorAll(".row")];
  if (sameList && rows.length && (list.scrollTop > 0 || list.querySelector(":focus-visible"))) query.set("through", rows.at(-1).dataset.serial);

  let fresh;
  asked += !isRefresh;
  try {
    const answer = await fetch("/?" + query, { signal: AbortSignal.timeout(5000) });
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    // That is said below.
  }
  asked -= !isRefresh;
  if (turn !== latest) return;
  const stopped = !fresh?.getElementById("list");
  document.getElementById("stopped").hidden = !stopped;
  document.body.classList.toggle("stopped", stopped);
  if (!stopped && !(isRefresh && isAiming())) show(fresh, wanted, sameList);
}

function show(fresh, wanted, sameList) {
  const top = list.getBoundingClientRect().top, focused = document.activeElement, opened = reader.querySelector("[id^=message-]")?.id;
  const anchor = list.scrollTop > 0 && [...list.querySelectorAll(".row")].find(row => row.getBoundingClientRect().bottom > top);
  const anchorAt = anchor && anchor.offsetTop - list.scrollTop, wasCurrent = list.querySelector("[aria-current]");

  localizeTimes(fresh);
  document.body.className = fresh.body.className;
  for (const part of document.querySelectorAll("[data-live]")) morph(part, fresh.getElementById(part.id));
  search.status.disabled = fresh.querySelector("[name=status]").disabled;
  shown = wanted;

  if (!sameList) list.scrollTop = 0;
  else if (anchor?.isConnected) list.scrollTop = anchor.offsetTop - anchorAt;
  const isCovered = getComputedStyle(list).visibility === "hidden";
  if (opened !== reader.querySelector("[id^=message-]")?.id) {
    reader.scrollTop = 0;
    watchFrame();
    if (isCovered) reader.focus();
  }
  if (!focused.isConnected) { // as after "Back to the list", "Older" or "End the outage"
    const heir = focused.form === undefined ? (wasCurrent?.isConnected ? wasCurrent : list.querySelector(".row")) : document.querySelector("[value=outage-start]");
    heir?.focus({ preventScroll: true });
  }
}

// watchFrame gives an email's frame the height of its content, and has each link open in a new tab.
function watchFrame() {
  const frame = reader.querySelector("iframe");
  if (!frame) return;
  const fit = () => {
    const root = frame.contentDocument?.documentElement, at = reader.scrollTop;
    if (!root) return;
    frame.style.height = "0";
    frame.style.height = Math.max(root.scrollHeight, frame.contentDocument.body?.scrollHeight ?? 0, 40) + (root.scrollWidth > frame.clientWidth ? 20 : 0) + "px";
    reader.scrollTop = at;
  };
  const ready = () => {
    for (const link of frame.contentDocument.querySelectorAll("a[href], area[href]")) {
      // No mail program could follow a relative link, and none would run these.
      const scheme = link.getAttribute("href").match(/^\s*([a-z][a-z0-9+.-]*):/i)?.[1].toLowerCase();
      if (!scheme || ["javascript", "data", "blob", "about"].includes(scheme)) link.removeAttribute("href");
      link.setAttribute("target", "_blank");
      link.setAttribute("rel", "noreferrer");
    }
    fit();
  };
  frame.addEventListener("load", ready);
  if (frame.contentDocument?.readyState === "complete" && frame.contentDocument.URL !== "about:blank") ready();
  onresize = fit;
}

function go(url, how = "pushState") {
  history[how](null, "", url);
  fillSearch();
  return load();
}

function fillSearch() {
  const query = new URLSearchParams(location.search);
  for (const field of search.elements) if (field.value !== (query.get(field.name) ?? "")) field.value = query.get(field.name) ?? "";
}

function searchNow() {
  const query = without(location.search, "before", "after", "q", "kind", "status");
  for (const field of search.elements) if (field.value) query.set(field.name, field.value);
  go("/?" + query, "replaceState");
}

search.addEventListener("input", searchNow);
addEventListener("popstate", () => {
  fillSearch();
  load();
});

addEventListener("click", event => {
  const link = event.target.closest("a"), dialog = event.target.dataset.opens;
  if (dialog) document.getElementById(dialog).showModal();
  if (!link || link.target || link.origin !== location.origin || link.pathname !== "/" || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.hash) reader.focus();
  else go(link.href);
});

addEventListener("submit", async event => {
  const form = event.target, button = event.submitter;
  if (form.method === "dialog" || button?.formMethod === "dialog") return;
  event.preventDefault();
  if (form === search) return searchNow();
  const complaint = form.querySelector("[role=alert]") ?? document.getElementById("refusal");
  if (form.id === "controls") button.closest("dialog")?.close();

  // If there is no answer, the load says so.
  const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, button)) }).catch(() => {});
  complaint.hidden = !answer || answer.ok;
  if (!complaint.hidden) complaint.textContent = await answer.text();
  if (answer?.redirected) { // to the message that was written
    form.text.value = "";
    form.closest("dialog")?.close();
    return go(answer.url);
  }
  await (button?.value === "clear" ? go("/") : load());
});

// The arrow keys move through the list, and between it and the message.
addEventListener("keydown", event => {
  const row = event.target.closest(".row"), rows = [...list.querySelectorAll(".row")];
  const next = event.altKey || event.metaKey ? null
    : row ? { ArrowDown: rows[rows.indexOf(row) + 1], ArrowUp: rows[rows.indexOf(row) - 1] ?? search.q, ArrowRight: reader }[event.key]
    : event.target === search.q ? { ArrowDown: rows[0] }[event.key]
    : event.target === reader ? { ArrowLeft: list.querySelector("[aria-current]") }[event.key] : null;
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

watchFrame();
(async () => {
  for (;;) {
    await new Promise(resolve => setTimeout(resolve, 1000));
    await load(true).catch(console.error);
  }
})();
