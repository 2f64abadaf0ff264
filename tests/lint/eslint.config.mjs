import js from "@eslint/js";
import globals from "globals";

// Paths are from the top of the checkout, where ESLint is run.
const IN_A_PAGE = ["server/ctxedit/web/static/**", "tests/web/**"];

export default [
  js.configs.recommended,
  { files: IN_A_PAGE, languageOptions: { globals: globals.browser } },
  { ignores: IN_A_PAGE, languageOptions: { globals: globals.node } },
];
