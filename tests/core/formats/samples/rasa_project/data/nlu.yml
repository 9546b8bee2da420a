version: "3.1"

nlu:
- intent: book_flight
  metadata:
    owner: travel
    priority: 2
  examples: |
    - fly [Oslo]{"entity": "city", "role": "from"} to [Rome]{"entity": "city", "role": "to"}
    - a seat to [the big apple]{"entity": "city", "role": "to", "value": "New York"}
    - leave at [half six](time:06:30)
    - get me out of here
    - get me out of here

- intent: order_pizza
  examples:
  - text: |
      a [small]{"entity": "size", "group": "1"} [tuna]{"entity": "topping", "group": "1"} and a [large]{"entity": "size", "group": "2"}
    metadata:
      source: call 0042
      checked: true
      score: 0.5
      tags: [lunch, "007"]
      reviewer:
        team: food
  - text: |
      just [cheese][{"entity": "topping"}, {"entity": "ingredient", "role": "main"}] please
  - text: the usual
    metadata: from the old bot

- intent: faq/opening_hours
  examples: |
    - when do you open?
    - open on [Sunday](day)? #weekend

- intent: "no"
  examples: |
    - off
    - 007
    - 1.10
