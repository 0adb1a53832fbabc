// Sphinx's default weights, save that the Python reference comes after the pages that explain a word.
var Scorer = {
  score: ([page, , , , score]) => (page === "api" ? score / 2 : score),
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
