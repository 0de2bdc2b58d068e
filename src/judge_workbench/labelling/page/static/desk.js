// What is on the screen, and what each of the rater's actions does to it.

import { call, link } from "./api.js";
import { $, element, fill } from "./dom.js";
import { isTooSoon, pause } from "./keys.js";
import { draft, dropDraft, keepDraft } from "./notes.js";
import {
  drawDisputes,
  drawDock,
  drawHeader,
  drawRest,
  drawRubric,
  labelName,
  placeName,
  scaleOf,
} from "./panel.js";
import { drawRun, isBelowView, markSteps, scrollOneStep, scrollToStep } from "./run.js";
import { isBusy, send, showProblem, unsent } from "./sender.js";

let [screen, target, view] = [null, null, "label"];

const place = () => ({ rater: screen.rater, view, item: screen.run.item, step: target.step });
const isHeldUp = () => isBusy() || Boolean(unsent()?.place);
export const scale = () => target && scaleOf(screen.guide, target.step);
export const rest = () => $("main").focus({ preventScroll: true });
export const keepNote = () => keepDraft(place(), $("note").value);
export const say = (text) => fill($("status"), text);

export function askName(problem = "") {
  fill($("name-problem"), problem);
  $("name").value = "";
  $("name-dialog").showModal();
}

/** Ask for the next run; or for a disagreement, given as `{item, step}`. */
export function open({ rater = link.get("rater"), view: wanted = view, item, step, problem } = {}) {
  if (isHeldUp()) return;
  send({
    name: "show",
    lead: "Nothing can be shown.",
    restart: screen?.guide.commands.label,
    body: () => ({ rater, view: wanted, item }),
    done(reply) {
      if (wanted !== view || reply.rater !== screen?.rater) say("");
      view = wanted;
      link.set("rater", reply.rater);
      link.set("view", view === "label" ? null : view);
      show(reply, step);
      if (problem) showProblem(...problem);
    },
    refused: (failure) => (failure.status === 400 ? askName(failure.message) : showProblem(failure.message)),
  });
}

function change(request) {
  send({
    ...request,
    restart: screen.guide.commands.label,
    refused(failure) {
      const problem = [element("b", request.lead), ` ${failure.message}`];
      if (failure.status === 409) open({ problem });
      else showProblem(...problem);
    },
  });
}

/** `label` is null for "can't tell". */
export function give(label) {
  if (!target || isBusy() || (label !== null && !screen.run.sections.length) || isTooSoon()) return;
  if (isBelowView(target.step)) {
    pause("step");
    say(`This is step ${target.step}. Read it, then give its label.`);
    return scrollToStep(target.step);
  }
  const [at, { number, targets }] = [place(), screen.run];
  const [name, after] = [labelName(screen.guide, label, at.step), targets[targets.indexOf(target) + 1]];
  change({
    name: "save",
    place: at,
    lead: `Not saved yet: “${name}”.`,
    body: () => ({ ...at, label, note: $("note").value }),
    done(reply) {
      dropDraft(at);
      show(reply, view === "label" && at.step !== null ? after.step : undefined);
      say(`Saved “${name}” for ${placeName({ number, step: at.step })}.`);
    },
  });
}

export function undo() {
  // A label that failed may have reached the disk all the same, so it is the one to withdraw.
  const [failed, last] = [unsent()?.place, screen?.undo];
  if (isBusy() || !(failed || last)) return;
  const at = failed ?? { rater: screen.rater, view, item: last.item, step: last.step };
  change({
    name: "withdraw",
    place: at,
    lead: "Not undone yet.",
    body: () => at,
    done(reply) {
      const wasLast = last?.item === at.item && last.step === at.step;
      if (wasLast && last.note && !draft(at)) keepDraft(at, last.note);
      show(reply, at.step);
      say(
        wasLast
          ? `Withdrew “${labelName(reply.guide, last.label, last.step)}” from ${placeName(last)}.`
          : "Undone.",
      );
    },
  });
}

export function moveTo(step) {
  const found = screen?.run?.targets.find((each) => each.step === step);
  if (!found || isHeldUp()) return;
  // A note that isn't saved comes along, or it would be left behind unseen.
  const [from, to] = [place(), { ...place(), step }];
  if (draft(from) && !draft(to) && !found.answer) {
    keepDraft(to, draft(from));
    dropDraft(from);
  }
  aim(found);
  scrollToStep(step);
  say(step === null ? "Labelling the whole run." : `Labelling step ${step}.`);
}

export function move(direction) {
  const targets = screen?.run?.targets ?? [];
  if (targets.length < 2) return scrollOneStep(direction);
  moveTo((targets[targets.indexOf(target) + direction] ?? target).step);
}

export function moveInList(direction) {
  const list = screen?.disputes ?? [];
  const at = list.findIndex((each) => each.item === screen.run?.item && each.step === target.step);
  if (list.length) open(list.at(at < 0 ? Math.min(direction, 0) : (at + direction) % list.length));
}

/** Without a `step`, the first thing in the run that has no label is next. */
function show(reply, step) {
  const { run, guide } = reply;
  const layout = (each) => JSON.stringify([each?.item, each?.targets.map((x) => x.step)]);
  const isNew = !screen || layout(run) !== layout(screen.run);
  if (JSON.stringify(guide) !== JSON.stringify(screen?.guide)) drawRubric(guide);
  screen = reply;
  $("page").hidden = false;
  drawHeader(screen, view);
  fill(
    $("heading"),
    run ? `Run ${run.number}` : drawRest(screen, view, (wanted) => open({ view: wanted }), askName),
  );
  if (run && isNew) drawRun(run, guide.commands, moveTo);
  const targets = run?.targets ?? [];
  aim(
    targets.find((each) => each.step === step) ??
      targets.find((each) => !each.answer) ??
      targets.at(-1) ??
      null,
  );
  if (isNew) scrollTo(0, 0);
  if (run && (!isNew || step !== undefined || view !== "label")) scrollToStep(target.step);
  pause(isNew || !target?.step ? "run" : "step");
}

function aim(found) {
  target = found;
  drawDock(screen, target, give);
  drawDisputes(screen, target, open);
  if (target) {
    markSteps(screen.run.targets, target.step, (label, step) => labelName(screen.guide, label, step));
    const isOwn = (target.answer?.rater ?? screen.rater) === screen.rater;
    $("note").value = draft(place()) ?? (isOwn && target.answer ? target.answer.note : "");
  }
  // Off the button that was clicked, where Space, pressed to scroll, would label the next run.
  rest();
}

/** Keep the open run from other raters. */
export function hold() {
  if (screen?.run && view === "label") call("hold", place()).catch(() => {});
}

/** At the end, another rater may leave a run, or someone may draw more. */
export async function lookForMore() {
  const before = screen;
  if (!before || before.run || isBusy() || document.hidden || document.querySelector("dialog[open]")) return;
  const reply = await call("show", { rater: screen.rater, view }).catch(() => before);
  if (screen === before && !isBusy() && JSON.stringify(reply) !== JSON.stringify(before)) show(reply);
}
