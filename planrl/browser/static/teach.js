import { $, element, Link, showBanner } from "./link.js";
import { Sketching } from "./sketching.js";
import { Steering } from "./steering.js";
import { Views } from "./views.js";

const SHORTCUTS = { Enter: "keep", KeyX: "discard", KeyZ: "undo", KeyM: "mark", KeyT: "try" };
const LOST = "The connection is lost, and the hand has stopped. Kept episodes are safe. Trying again…";
const SECOND = "Another tab is in control, so this one only watches. Close the other to drive here.";

const about = {};
let state = { kept: [] };
let draft = { tips: [] };
let [online, inControl, sketches] = [undefined, undefined, false];

const listening = () => Boolean(online && inControl && !$("dialog").open);
const ready = () => listening() && state.phase === "driving";
const send = (action, content) => link.send(action, { episode: state.episode, ...content });

const steering = new Steering(about, send, () => ready() && !sketches);
const views = new Views($("views"), (view, frame) => steering.draw(view, frame), (view) => steering.attach(view));
const sketching = new Sketching($("easel"), (way) => (send("draw", { way }), render()), ready);

const link = new Link({
  online: (is) => ((online = is), steering.release(), render()),
  control: (is) => ((inControl = is), render()),
  about(sent) {
    Object.assign(about, sent);
    $("subject").textContent = `${about.task} · ${about.machine}`;
    $("command").textContent = about.command;
    for (const each of document.querySelectorAll(".turning")) each.hidden = !about.turn;
    render();
  },
  state(sent) {
    if (sent.episode !== state.episode) steering.release();
    if (JSON.stringify(sent.kept) !== JSON.stringify(state.kept)) {
      const row = ([name, words]) => element("li", {}, name, element("span", { className: "faint" }, words));
      $("kept").replaceChildren(...sent.kept.toReversed().map(row));
    }
    state = sent;
    sketches ||= state.sketched;
    render();
  },
  async frame(sent) {
    const first = !steering.axes;
    await views.show(sent);
    steering.saw(views.frame, (views.all.find((view) => view.viewpoint) ?? views.space).viewpoint);
    if (first) views.all.forEach((view) => view.draw());
  },
  async easel(sent) {
    if (sent.refusal) $("easel").replaceChildren(element("p", { className: "faint" }, sent.refusal));
    else await sketching.setOut(sent);
    render();
  },
  draft: (sent) => (sketching.lifted((draft = sent)), render()),
  found({ objects, stages = [], remark, picture, busy }) {
    $("objects").textContent = objects ? `Objects: ${objects.join(", ")}` : "";
    $("stages").replaceChildren(...stages.map((words) => element("li", {}, words)));
    $("remark").textContent = remark ?? "";
    [$("busy").hidden, $("enlarge").hidden] = [!busy, !picture];
    if (picture) $("picture").src = `data:image/png;base64,${picture}`;
  },
});

function status() {
  const steps = `${state.steps} step${state.steps === 1 ? "" : "s"}`;
  return {
    driving: sketches ? "Draw, then try it" : `${steps} · gripper ${state.closed ? "closed" : "open"}`,
    trying: `Trying the sketch: ${steps}`,
    succeeded: `Success in ${steps}`,
    failed: state.sketched ? `No success in ${steps}` : `Ended without success after ${steps}`,
    resetting: about.real ? "Answer at the terminal to go on" : "Setting out the next layout…",
  }[state.phase];
}

function notice() {
  if (state.notice?.kind === "fault") return state.notice;
  if (online === false) return { text: LOST, kind: "error" };
  if (inControl === false) return { text: SECOND, kind: "error" };
  if (sketches && draft.problem) return { text: draft.problem, kind: "error" };
  const missed = state.sketched && state.phase === "failed";
  const hint = "Draw again; or if it nearly worked, keep it, and training will explore around it.";
  return state.notice ?? (missed ? { text: hint, kind: "note" } : null);
}

function render() {
  const drawing = sketches && !state.sketched;
  const shown = {
    views: !drawing, easel: drawing, keys: !sketches, tools: sketches, try: drawing, keep: !drawing,
    again: state.sketched, mark: about.marksSuccess && !drawing,
  };
  for (const [id, is] of Object.entries(shown)) $(id).hidden = !is;
  const editing = ready() && sketching.point;
  const enabled = {
    keep: state.keepable, discard: true, undo: state.kept.length, again: true,
    mark: state.steps && ["driving", "failed"].includes(state.phase),
    try: editing && draft.tips.length, remove: editing, clear: editing,
    // Trying a sketch starts the layout again, which would lose what has been driven.
    drive: !state.sketched, sketch: state.sketched || !state.steps,
  };
  for (const [id, is] of Object.entries(enabled)) {
    $(id).disabled = !(is && online && inControl && state.phase !== "resetting");
  }
  for (const button of document.querySelectorAll("[data-mark], [data-turn]")) {
    button.disabled = !editing;
    if (button.dataset.mark) button.ariaPressed = sketching.point?.mark === button.dataset.mark;
  }
  [$("drive").ariaPressed, $("sketch").ariaPressed] = [!sketches, sketches];
  $("count").textContent = state.kept.length;
  Object.assign($("status"), { textContent: status() ?? "Connecting…", className: state.phase ?? "" });
  Object.assign(document.body.dataset, { episode: state.episode, moving: state.moving });
  showBanner(notice());
}

for (const action of ["keep", "discard", "undo", "mark", "try", "again"]) $(action).onclick = () => send(action);
for (const id of ["drive", "sketch"]) $(id).onclick = () => ((sketches = id === "sketch"), render());
for (const button of document.querySelectorAll("[data-mark], [data-turn]")) {
  const { mark, turn } = button.dataset;
  button.onclick = () => (mark ? sketching.mark(mark) : sketching.turn(Number(turn)));
}
$("remove").onclick = () => sketching.remove();
$("clear").onclick = () => sketching.remove({ all: true });
$("enlarge").onclick = () => $("dialog").showModal();

// A clicked button would keep the focus, and take Space and Enter for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("keydown", (event) => {
  const pressesButton = event.target.closest("button") && ["Space", "Enter"].includes(event.code);
  if (event.ctrlKey || event.metaKey || event.altKey || pressesButton || !listening()) return;
  const button = $(SHORTCUTS[event.code]);
  if (event.code === "Space") event.preventDefault();
  if (event.repeat) return;
  if (event.code === "Space" && !sketches) send("grip");
  else if (button && !button.hidden) button.click();
});
