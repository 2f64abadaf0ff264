// The sections, in the order of their tabs. To add one, add it here and `section.<name>` to the words.
//
// A section is a function that returns `{ element, update }`. `update` is async, and runs for each
// new revision of the conversation. It may also have `keys`, `arrive` (the address changed) and `leave`.
// One that shows what belongs to no conversation is marked `followsStore`. Its `recheck`, which
// `page` provides, then runs for every other change of the store.

import { conversation } from "../conversation/section.js";
import { branches } from "./branches.js";
import { compare } from "./compare.js";
import { history } from "./history.js";
import { instructions } from "./instructions.js";
import { overview } from "./overview.js";
import { requests } from "./requests.js";
import { savings } from "./savings.js";
import { tools } from "./tools.js";

export const SECTIONS = {
  conversation,
  overview,
  instructions,
  tools,
  requests,
  branches,
  compare,
  savings,
  history,
};
