// First, because schemas are built as their modules load.
import "./no-eval.ts";
import { expose } from "comlink";
import { Engine } from "./engine.ts";

expose(Engine);
