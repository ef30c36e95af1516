// What the dashboard and the API's docs share: signing in, dialogs, and news of a stop.

import { live } from "../client/live.js";
import { awaitsToken, starts, stops, withdrawStops } from "../client/stops.js";
import { admitsGuests, session } from "../client/token.js";
import { whereabouts } from "../rig/states.js";
import { StopNotice } from "../rig/stop.js";
import { Dialog, dialog } from "../ui/dialog.js";
import { Toast } from "../ui/toast.js";
import { html, useLayoutEffect } from "../ui/view.js";
import { route } from "./route.js";
import { REFUSED, SIGN_IN_TO_STOP, SignInPage, askToSignIn } from "./sign-in.js";

/** The live state. Whoever uses it is also drawn again as starts and stops come and go. */
export function useLive() {
  starts.use();
  stops.use();
  return live.use();
}

/** On a new page the keyboard begins at its content, with Stop one step back. */
function focusPage() {
  const main = document.querySelector("main");
  if (main.contains(document.activeElement)) return;
  (main.querySelector("[name=token]") ?? main).focus({ preventScroll: true });
}

/** `rig` names the rig that the page is about, if there is one. */
export function Frame({ rig, masthead, name = "", children }) {
  const { status, rigs } = useLive();
  const isSignedOut = status === "signed-out";
  const { wasRefused } = session.use();
  const asked = dialog.use();
  const question = awaitsToken() ? SIGN_IN_TO_STOP : asked;
  const { rig: subject = rig } = question ?? {};

  useLayoutEffect(() => dialog.set(null), [isSignedOut]);
  useLayoutEffect(focusPage, [isSignedOut, route.use()]);
  useLayoutEffect(() => {
    if (wasRefused && admitsGuests() && !awaitsToken()) askToSignIn(REFUSED);
  }, [wasRefused]);

  function close() {
    if (question === SIGN_IN_TO_STOP && awaitsToken()) withdrawStops();
    if (question === dialog.get()) dialog.set(null);
  }

  return html`${
      isSignedOut
        ? html`<${SignInPage} rig=${rig} />`
        : html`<div class="masthead">
              ${masthead}
              ${
                question &&
                html`<${Dialog}
                  question=${question}
                  subject=${subject}
                  place=${whereabouts(rigs.get(subject) ?? {})}
                  onClose=${close}
                />`
              }
            </div>
            <main class=${name} tabindex="-1" inert=${question !== null}>${children}</main>`
    }
    <div class="toasts"><${Toast} /><${StopNotice} /></div>`;
}
