// How many of this project's headers declare Q_OBJECT?
const headers = await tools.find({ pattern: "*.{h,hpp}" });
const texts = await Promise.all(headers.map((path) => tools.read({ path })));
const count = texts.filter((text) => /^\s*Q_OBJECT\b/m.test(text)).length;
return `${count} of ${headers.length} headers declare Q_OBJECT`;
