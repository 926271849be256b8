export const SAMPLES = {
  English: `Tokenizers cut text into pieces, and the pieces are unbelievably uneven.
The same sky costs more in Korean: 하늘이 파랗다 🌈`,

  한국어: `토막은 글을 작은 조각으로 나눕니다. 같은 문장이라도 토크나이저에 따라 조각의 수가 크게 달라집니다.
오늘 저녁에는 떡볶이를 먹을까요? 😋`,

  Deutsch: `Dies ist ein Test! Es ist unwahrscheinlich, dass die Donaudampfschifffahrtsgesellschaft
für größere Wörter weniger Stücke braucht.`,

  Java: `    @Override
    public int countWords(List<String> lines) {
        int total = 0;
        for (String line : lines) {
            if (line != null && !line.isBlank()) {
                total += line.trim().split("\\\\s+").length;
            }
        }
        return total;
    }`,
};

export const SAMPLE_CHAT = [
  { role: "system", content: "Answer briefly." },
  { role: "user", content: "What is a token?" },
  { role: "assistant", content: "A piece of text that has an id." },
];
