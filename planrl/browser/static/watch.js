import { Chart } from "./curves.js";
import { $, element, Link, showBanner } from "./link.js";
import { COLOURS, Views } from "./views.js";

const COUNTS = ["env_steps", "interaction_steps", "updates", "episodes", "successes", "evaluation_episodes"];
const WAITING = "No pictures yet: the run is preparing, or it has stopped.";
const LOST = "The connection is lost. The run is not affected. Trying again…";

let [run, rows, player, frame, online] = [{}, [], null, null, undefined];

const charts = [new Chart($("curves"), "Success, and BC's share", 1), new Chart($("curves"), "Losses")];
const views = new Views($("views"), (view, { objects, path, waypoint }) => {
  for (const corners of objects) {
    view.box(corners, "#0007", 3);
    view.box(corners, COLOURS.yellow);
  }
  if (path) view.line(path, COLOURS.blue, 3);
  if (waypoint) view.ring(waypoint, COLOURS.blue, 6);
});

const link = new Link({
  online: (is) => ((online = is), render()),
  player: (sent) => ((player = sent), render()),
  frame: (sent) => ((frame = sent), render(), views.show(sent)),
  curves: (sent) => ((rows = sent), plot()),
  run(sent) {
    run = sent;
    $("subject").textContent = `${run.name} · ${run.task} · ${run.profile} · seed ${run.seed}`;
    $("subject").title = run.folder;
    const scores = Object.entries(run.scores ?? {}).filter(([, share]) => typeof share === "number");
    $("scores").replaceChildren(
      ...scores.flatMap(([name, share]) => [element("dt", {}, name), element("dd", {}, share.toFixed(2))]),
    );
    $("final").hidden = !scores.length;
    plot();
    render();
  },
  failures({ count, listed }) {
    $("count").textContent = count > listed.length ? `the latest ${listed.length} of ${count}` : count;
    const button = ([value, words]) =>
      element("button", { value, onclick: () => link.send("replay", { key: value }) }, words);
    $("failures").replaceChildren(...listed.map((each) => element("li", {}, button(each))));
    render();
  },
});

function plot() {
  const names = [...new Set(rows.flatMap(Object.keys))].filter((name) => !COUNTS.includes(name));
  const isLoss = (name) => name.includes("loss");
  const steps = Number(run.steps) || 0;
  charts[0].show({ rows, steps, columns: names.filter((name) => !isLoss(name)) });
  charts[1].show({ rows, steps, columns: names.filter(isLoss) });
}

function render() {
  const loading = player?.loading && !player.count;
  const seen = loading ? null : frame;
  const live = run.status === "live" && frame?.phase;
  $("run").textContent = { live: "● Live", finished: "Finished", unfinished: "Not finished" }[run.status] ?? "";
  $("run").className = run.status === "live" ? "succeeded" : "";
  $("showing").textContent =
    player?.words ?? (live ? `${frame.phase}, step ${frame.env_steps.toLocaleString("en")}` : "No episode is running");
  const mode = seen?.success ? "succeeded" : (seen?.mode ?? "");
  const words = { succeeded: "Success", navigate: "Navigating", interact: "Interacting" }[mode] ?? "Recorded";
  $("status").textContent = loading ? "Starting the simulator…" : seen ? `${words} · step ${seen.step}` : "";
  $("status").className = mode;
  const stage = (text, index) => element("li", { className: index === seen.stage ? "now" : "" }, text);
  $("stages").replaceChildren(...(seen?.stages ?? []).map(stage));
  $("legend").hidden = !seen?.mode;
  $("player").hidden = !player;
  if (player) {
    Object.assign($("seek"), { max: Math.max(0, player.count - 1), value: player.at });
    $("pause").textContent = player.playing ? "Pause" : "Play";
    $("live").hidden = !player.key;
  }
  for (const button of $("failures").querySelectorAll("button")) button.ariaPressed = button.value === player?.key;
  if ($("empty") && run.status) {
    $("empty").textContent = run.status !== "finished" ? WAITING : run.real ? "Choose a failed episode." : "";
  }
  const problem = online === false ? LOST : run.remark;
  showBanner(problem && { text: problem, kind: "error" });
}

$("pause").onclick = () => link.send("pause");
$("live").onclick = () => link.send("live");
$("seek").oninput = () => link.send("seek", { step: $("seek").valueAsNumber });
