// Numbers, times and phrases as people read them. Times are local, and say which zone that is.

export const NONE = "–";
export const NM = "N·m";

const withMinus = (text) => text.replace(/^-/, "−");

export function significant(value, digits = 3) {
  if (value == null) return NONE;
  const isLarge = Math.abs(value) >= 10 ** digits;
  return withMinus(isLarge ? value.toFixed(0) : Number(value.toPrecision(digits)).toString());
}

export const fixed = (value, decimals) =>
  value == null ? NONE : withMinus(value.toFixed(decimals));

export function signed(value, decimals) {
  if (value == null) return NONE;
  const size = Math.abs(value).toFixed(decimals);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

/** A fixed number of decimals for each size, so that a live figure does not jitter. */
export const steady = (value) => fixed(value, steadyDecimals(Math.abs(value)));

const steadyDecimals = (size) => (size < 10 ? 2 : size < 100 ? 1 : 0);

/** An estimate and its interval, with decimals enough to tell the interval's ends apart. */
export function torqueTexts({ estimate_nm, low_nm, high_nm }) {
  const needed = Math.min(Math.ceil(-Math.log10((high_nm - low_nm) / 2)), 4);
  const text = (value) => fixed(value, Math.max(steadyDecimals(estimate_nm), needed || 0));
  return { estimate: text(estimate_nm), interval: `${text(low_nm)} to ${text(high_nm)}` };
}

export const hertz = (value) => fixed(value, value < 100 ? 3 : 2);

export const range = (ends, unit) =>
  ends ? `${significant(ends[0])} to ${significant(ends[1])} ${unit}` : NONE;

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sentence = (text) => capitalised(text).replace(/\.?$/, ".");

/** The service's prose, with its units typeset, and no line break after their numbers. */
export const unbroken = (text) =>
  text.replaceAll(/\d (?:%|Hz|mm|N m|m\/s2)/g, (amount) =>
    amount.replaceAll(" ", "\u00a0").replace("s2", "s²"),
  );

export const words = (name) => capitalised(name.replaceAll(/[._]/g, " "));

export const levelUnit = (setup) => setup.level_unit?.replace("2", "²") ?? "SI units";

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export function ago(time, nowMs) {
  if (!time) return "never";
  const seconds = (nowMs - new Date(time)) / 1000;
  return seconds < -5 ? `${duration(-seconds)} ahead` : `${duration(Math.max(seconds, 0))} ago`;
}

const ZONE = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" });

export const zone = (time) =>
  ZONE.formatToParts(new Date(time)).find((part) => part.type === "timeZoneName").value;

/** Such as "2026-03-01T13:00:00", in this computer's zone. */
export function localIso(time) {
  const date = new Date(time);
  return new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 19);
}

export const dateTime = (time) => `${localIso(time).replace("T", " ")} ${zone(time)}`;

export const isoOfSeconds = (seconds) => new Date(1000 * seconds).toISOString();

export const secondsOf = (time) => Date.parse(time) / 1000;
