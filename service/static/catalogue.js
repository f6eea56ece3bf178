// The server's methods and distances. The console knows none of them by name.

import { get } from "./api.js";

let known;

export async function catalogue() {
  return (known ??= await get("methods"));
}
