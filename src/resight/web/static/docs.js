// Shows /openapi.json, with nothing from the internet.
import { h } from "./parts/dom.js";

const spec = await (await fetch("/openapi.json")).json();
const resolved = (schema) => (schema.$ref ? spec.components.schemas[schema.$ref.split("/").pop()] : schema);
const prose = (text = "") => text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));

function typeOf(schema) {
  if (schema.$ref) return resolved(schema).title;
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map to ${typeOf(schema.additionalProperties)}`;
  return schema.format ?? schema.type ?? "any";
}

/** The object that a schema is, or holds. */
function objectIn(schema) {
  if (schema.$ref) return resolved(schema);
  const inner = schema.anyOf?.[0] ?? schema.items ?? schema.additionalProperties;
  return inner ? objectIn(inner) : null;
}

function field(name, schema, required) {
  const preset = schema.default ? ` = ${JSON.stringify(schema.default)}` : "";
  return h(
    "li",
    h("code", name),
    h("span.type", typeOf(schema) + preset),
    required && h("span.required", "required"),
    h("span", prose(schema.description)),
    fieldsOf(schema, false),
  );
}

function fieldsOf(schema, isInput) {
  const { properties, required = [] } = objectIn(schema) ?? {};
  const fields = Object.entries(properties ?? {});
  return (
    properties &&
    h(
      "ul",
      fields.map(([name, each]) => field(name, each, isInput && required.includes(name))),
    )
  );
}

function body(title, content, isInput) {
  const [type, { schema }] = Object.entries(content ?? {})[0] ?? [null, {}];
  return type && [h("h3", title, h("span.type", `${type}, ${typeOf(schema)}`)), fieldsOf(schema, isInput)];
}

function call({ path, method, description, parameters, requestBody, responses }) {
  const [first, ...more] = (description ?? "").split(/(?<=\.) /);
  return h(
    "details.card",
    h("summary", h(`b.${method}`, method.toUpperCase()), h("code", path), h("span", prose(first))),
    h("p", prose(more.join(" "))),
    parameters && [
      h("h3", "Parameters"),
      h(
        "ul",
        parameters.map((p) => field(p.name, p.schema, p.required)),
      ),
    ],
    body("Body", requestBody?.content, true),
    body("Answer", Object.values(responses)[0].content, false),
  );
}

const calls = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => ({ path, method, ...details })),
);
document.querySelector("main").append(
  h(
    "div.column",
    h("h1", "HTTP API"),
    h("p.intro", prose(spec.info.description)),
    h("pre.card", `curl --data-binary @photo.jpg ${location.origin}/api/identify`),
    [...new Set(calls.map(({ tags }) => tags[0]))].map((tag) =>
      h("section", h("h2", tag), calls.filter(({ tags }) => tags[0] === tag).map(call)),
    ),
  ),
);
