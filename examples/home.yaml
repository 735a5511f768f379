language: en
skip_words: [please]
expansion_rules:
  lights: "(light|lamp)[s]"
lists:
  level:
    range: {from: 0, to: 100, step: 10}
intents:
  HassTurnOn:
    data:
      - sentences: ["turn on [the] {area} <lights>"]
        slots: {domain: light}
  HassLightSet:
    data:
      - sentences: ["dim [the] {name} to {level:brightness}[%| percent]"]
