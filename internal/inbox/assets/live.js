// Each second, the parts that are marked data-live take what the server has now.
const shown = new Map();

async function refresh() {
  try {
    const answer = await fetch("/inbox/live" + location.search);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      if (next && next.innerHTML !== (shown.get(part) ?? part.innerHTML)) {
        shown.set(part, next.innerHTML);
        part.replaceChildren(...next.childNodes);
      }
    }
  } catch {
    // The server is restarting.
  }
  setTimeout(refresh, 1000);
}

refresh();
