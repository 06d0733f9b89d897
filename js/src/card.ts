/** The script inside each card. It needs no kernel. */

import { enliven } from "./behaviour";

enliven();
