// What the scripts in report_html.bats use to drive the page.
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const say = (...words) => byId("said").append(`\nsaid: ${words.join(" ")}\n`);
const isDark = () => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128;

function choose(id, value) {
  byId(id).value = value;
  byId(id).dispatchEvent(new Event("input"));
}
