// Marks the words in which two texts differ. The segmenter also finds words in scripts without spaces.

const segmenter = Intl.Segmenter && new Intl.Segmenter(undefined, { granularity: "word" });

function words(text) {
  if (segmenter) return Array.from(segmenter.segment(text), (part) => part.segment);
  return text.match(/[\p{Script=Latin}\p{N}]+|[^]\p{M}*/gu) ?? [];
}

// For each of the two lists, which words belong to a longest common subsequence.
function common(a, b) {
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  const kept = [a.map(() => false), b.map(() => false)];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) kept[0][i++] = kept[1][j++] = true;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

// Each text as runs of { text, changed }.
function differences(before, after) {
  const sides = [words(before), words(after)];
  return common(...sides).map((kept, side) => {
    const runs = [];
    sides[side].forEach((word, i) => {
      // A space between two changed words would only chop one change into many.
      const changed = !kept[i] || (!word.trim() && kept[i - 1] === false && kept[i + 1] === false);
      if (runs.at(-1)?.changed === changed) runs.at(-1).text += word;
      else runs.push({ text: word, changed });
    });
    return runs;
  });
}
