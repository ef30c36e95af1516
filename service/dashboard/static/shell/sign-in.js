// Signing in, and the controls that need a role.

import { read } from "../client/api.js";
import { live } from "../client/live.js";
import { RESPONDING_ROLES, awaitsToken } from "../client/stops.js";
import { admitsGuests, keepToken, readToken, session } from "../client/token.js";
import { StopButton } from "../rig/stop.js";
import { ask } from "../ui/dialog.js";
import { Checkbox, Field, Form } from "../ui/form.js";
import { reportFailure } from "../ui/toast.js";
import { html } from "../ui/view.js";

const INVALID = "that token is not valid: it may be mistyped or revoked";
const ANSWER_MS = 6000;

export const REFUSED = "The service no longer takes your token. It may have been revoked.";

const Fields = () =>
  html`<${Field}
      label="Token"
      name="token"
      type="password"
      autocomplete="current-password"
      required
      hint=${
        admitsGuests()
          ? "The demo printed it in its terminal, with a link that signs you in."
          : "The service printed one when it first started, and “boltwatch token” makes more."
      }
    />
    <${Checkbox} name="beyondThisTab" label="Stay signed in on this browser" />`;

async function signIn({ token = "", beyondThisTab }) {
  if (!/^[ -~]+$/.test(token)) throw new Error(INVALID);
  const options = { token, isUrgent: true, timeoutMs: ANSWER_MS };
  const caller = await read("/me", options).catch((error) => {
    throw error.status === 401 ? new Error(INVALID) : error;
  });
  if (caller.role === "worker")
    throw new Error("that is a worker's token: use a person's");
  if (!RESPONDING_ROLES.includes(caller.role) && awaitsToken())
    throw new Error("that is a viewer's token: a stop needs a responder's or an operator's");
  keepToken(token, { beyondThisTab });
  live.set({ ...live.get(), caller });
}

const signInQuestion = (text) => ({
  title: "Sign in",
  rig: null,
  text,
  fields: html`<${Fields} />`,
  submitLabel: "Sign in",
  onSubmit: signIn,
});

export const SIGN_IN_TO_STOP = signInQuestion(
  "A stop needs a responder's or an operator's token. It is sent as soon as you have signed in.",
);

export const askToSignIn = (text) => ask(signInQuestion(text));

export const SignInPage = ({ rig }) =>
  html`<main class="sign-in">
    <div class="dialog">
      <header>
        <h1 class="brand"><img src="static/icon.svg" alt="" />Boltwatch</h1>
        <${StopButton} rig=${rig} />
      </header>
      ${session.get().wasRefused && html`<p>${REFUSED}</p>`}
      <${Form} submitLabel="Sign in" onSubmit=${signIn}><${Fields} /><//>
    </div>
  </main>`;

const OPERATORS = ["operator"];
const hasRole = (roles) => roles.includes(live.get().caller?.role);

export const isOperator = () => hasRole(OPERATORS);

/** The demo's guest has no token yet, and is shown what signing in would allow. */
const isOffered = (roles) => hasRole(roles) || !readToken();

export const isOfferedOperations = () => isOffered(OPERATORS);
export const isOfferedResponses = () => isOffered(RESPONDING_ROLES);

/** Do `action` and report its failure; or, without a token in one of `roles`, ask for one. */
export async function operate(action, roles = OPERATORS) {
  if (!hasRole(roles)) return askToSignIn("Nothing was changed: that needs an operator's token.");
  try {
    await action();
  } catch (error) {
    reportFailure(error);
  }
}

const buttonFor =
  (roles) =>
  ({ action, kind = "", children, ...rest }) =>
    isOffered(roles) &&
    html`<button
      type="button"
      class="button ${kind}"
      onClick=${() => operate(action, roles)}
      ...${rest}
    >
      ${children}
    </button>`;

export const OperatorButton = buttonFor(OPERATORS);
export const ResponderButton = buttonFor(RESPONDING_ROLES);
