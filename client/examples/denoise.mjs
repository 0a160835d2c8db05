// node denoise.mjs ADDRESS INPUT OUTPUT.png: a job of any size, with @grpc/grpc-js.
import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const CHUNK_BYTES = 1 << 20;
const [address, source, target] = process.argv.slice(2);
const includeDirs = [fileURLToPath(new URL("../../proto", import.meta.url))];
const api = grpc.loadPackageDefinition(loader.loadSync("gibbs/v1/service.proto", { includeDirs }));
const client = new api.gibbs.v1.GibbsService(address, grpc.credentials.createInsecure());

const file = await readFile(source);
const call = client.Run();
call.write({
  job: { denoise: { image: { chunkedSize: file.length } }, outputs: [{ format: "FORMAT_PNG" }] },
});
for (let start = 0; start < file.length; start += CHUNK_BYTES) {
  call.write({ chunk: { field: "denoise.image", data: file.subarray(start, start + CHUNK_BYTES) } });
}
call.end();

const pieces = [];
for await (const event of call) {
  if (event.output) pieces.push(event.output.data);
  if (event.summary) console.log("sigma", event.summary.restoration.sigma);
}
await writeFile(target, Buffer.concat(pieces));
client.close();
