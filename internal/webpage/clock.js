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
addEventListener("DOMContentLoaded", () => localizeTimes(document));
