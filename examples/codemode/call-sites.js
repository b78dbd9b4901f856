// Find an API's call sites, fetch its documentation, and say when the code last changed.
// It needs [servers.files] (server-filesystem) and [servers.git] (mcp-server-git): see docs/gateway.md.
const api = "chargeCard";
const [sites, found, log] = await Promise.all([
  tools.references({ name: api }),
  tools.mcp__files__search_files({ path: ".", pattern: `**/${api}.md` }),
  tools.mcp__git__git_log({ repo_path: ".", max_count: 1 }),
]);
const page = await tools.mcp__files__read_text_file({ path: found.content.split("\n")[0] });
return {
  sites: sites.map((site) => `${site.path}:${site.line} in ${site.caller}`),
  documentation: (await tools.slice({ text: page.content, question: `${api} parameters`, budget: 200 })).text,
  lastChange: log.match(/Message: (.*)/)[1],
};
