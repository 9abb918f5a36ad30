import * as z from "zod";

// Zod would otherwise try `new Function`, which the page's policy forbids.
z.config({ jitless: true });
