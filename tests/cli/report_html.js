// What the scripts in report_html.bats use to drive the page.
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const say = (...words) => byId("said").append(`\nsaid: ${words.join(" ")}\n`);
const isDark = () => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128;

function choose(id, value) {
  byId(id).value = value;
  byId(id).dispatchEvent(new Event("input"));
}

function press(id, ...keys) {
  for (const key of keys) byId(id).dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
}

// In percent: of the flame graph's width, and of a thread's timeline.
const widthOf = (name) =>
  Math.round((100 * (flame.boxes.find(({ node }) => node.name === name)?.width ?? 0)) / byId("flame").clientWidth);
const shareOf = (digits) => Math.round((100 * [...digits].reduce((sum, digit) => sum + digit / 9, 0)) / digits.length);
