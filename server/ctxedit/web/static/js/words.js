// The UI's words, and numbers and times as the reader's language writes them.

export const LANGUAGES = { en: "English", zh: "中文" };

let locale = "en";
let dictionary = {};
let plain, short, share;

export function closestLanguage(wanted) {
  return (
    wanted.map((tag) => tag?.slice(0, 2).toLowerCase()).find((code) => code in LANGUAGES) ?? "en"
  );
}

export function speak(language, words) {
  [locale, dictionary] = [language, words];
  document.documentElement.lang = language === "zh" ? "zh-Hans" : language;
  plain = new Intl.NumberFormat(language);
  // Token counts are written 200K in every language.
  short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
  share = new Intl.NumberFormat(language, { style: "percent" });
}

export const language = () => locale;

/** An entry is a text with `{names}` in it, or a pair of them: for `n` of one, and for any other. */
export function t(key, values = {}) {
  const entry = dictionary[key] ?? key;
  const text = Array.isArray(entry) ? entry[values.n === 1 ? 0 : 1] : entry;
  return text.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** The service says a phrase as its id and parameters. What it says as a string stays English. */
function translated(said) {
  if (!said?.id) return said;
  const values = said.params.map(([name, value]) => [name, translated(value)]);
  return t(said.id, Object.fromEntries(values));
}

export const sentence = (said) =>
  translated(said).replace(/^\p{Ll}(?!\d)/u, (first) => first.toUpperCase());
export const number = (value) => plain.format(value);
export const compact = (value) => short.format(value);
export const estimate = (value) => `≈${compact(value)}`;
export const percent = (part) =>
  part > 0 && part < 0.005 ? `<${share.format(0.01)}` : share.format(part);
export const clock = (seconds) =>
  new Date(seconds * 1000).toLocaleString(locale, { dateStyle: "medium", timeStyle: "medium" });

export function ago(seconds) {
  const passed = Date.now() / 1000 - seconds;
  const [unit, length] =
    [
      ["day", 86400],
      ["hour", 3600],
      ["minute", 60],
    ].find(([, size]) => passed >= size) ?? [];
  return unit
    ? new Intl.RelativeTimeFormat(locale, { style: "short" }).format(
        -Math.floor(passed / length),
        unit,
      )
    : t("time.now");
}

export const literally = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
