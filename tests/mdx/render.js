// Compiles the MDX on stdin with GitHub's table syntax, runs it, and prints its HTML.

import { text } from "node:stream/consumers";
import { evaluate } from "@mdx-js/mdx";
import * as runtime from "preact/jsx-runtime";
import { render } from "preact-render-to-string";
import remarkGfm from "remark-gfm";

const { default: Content } = await evaluate(await text(process.stdin), { ...runtime, remarkPlugins: [remarkGfm] });
process.stdout.write(render(runtime.jsx(Content, {})));
