// Verifies envelopes from Node: npm install canonicalize && node verify.mjs vectors.json
import assert from "node:assert";
import { createHmac, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import canonicalize from "canonicalize";

function isValid({ signature, ...unsigned }, keys, now = Date.now()) {
  if (!Object.hasOwn(keys, unsigned.key_id)) return false;
  const secret = Buffer.from(keys[unsigned.key_id], "hex");
  const expected = Buffer.from(createHmac("sha256", secret).update(canonicalize(unsigned)).digest("hex"));
  const given = Buffer.from(String(signature));
  return given.length === expected.length && timingSafeEqual(given, expected) && now < unsigned.expires_at;
}

const { keys, now, vectors } = JSON.parse(readFileSync(process.argv[2], "utf8"));
for (const { name, envelope, valid } of vectors) assert.equal(isValid(envelope, keys, now), valid, name);
console.log(`${vectors.length} vectors hold`);
