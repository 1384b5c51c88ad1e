// The lists that a file holds in blocks, after its script. A block is parsed when first needed.

const ARRIVAL_PAUSE_MS = 20;

/** Wait until the browser has read a block to its end. */
async function arrived(id) {
  const block = () => document.getElementById(id);
  while (document.readyState === "loading" && !block()?.nextElementSibling)
    await new Promise((resume) => setTimeout(resume, ARRIVAL_PAUSE_MS));
  return block();
}

/** A block is a script of JSON, or a template of compressed JSON in base64. */
async function unpack(block) {
  if (!block.content) return JSON.parse(block.textContent);
  const letters = atob(block.content.textContent);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function cutShort() {
  throw new Error("This file is cut short or damaged. Write it again with `ragmeter report`.");
}

/** Return {item, first}, which give the item at a place and the first so many items. */
export function lazyList(name, blockItems) {
  const parsed = [];
  const block = (number) =>
    (parsed[number] ??= arrived(`${name}-${number}`).then(unpack).catch(cutShort));
  return {
    item: async (at) => (await block(Math.floor(at / blockItems)))[at % blockItems],
    async first(count) {
      const numbers = Array(Math.ceil(count / blockItems)).keys();
      return (await Promise.all(Array.from(numbers, block))).flat();
    },
  };
}
