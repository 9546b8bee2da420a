# Model-written and model-labelled.
version: "3.1"
nlu:
- intent: greet
  examples: |
    - hello
    - hello there
    - hi
    - good evening
- intent: order
  examples: |
    - a [large]{"entity": "size", "group": "1"} pizza with [ham]{"entity": "topping", "group": "1"}
    - a [small]{"entity": "size", "group": "1"} pizza with [olives]{"entity": "topping", "group": "1"} and [onions]{"entity": "topping", "group": "1"}
    - a [xl]{"entity": "size", "group": "1", "value": "large"} pizza with [onions]{"entity": "topping", "group": "1"}
    - a [huge]{"entity": "size", "group": "1"} pizza with [ham]{"entity": "topping", "group": "1"} and a [small]{"entity": "size", "group": "2"} one with [olives]{"entity": "topping", "group": "2"}
    - a [small]{"entity": "size", "group": "1"} pizza with [olives]{"entity": "topping", "group": "1"} and a [large]{"entity": "size", "group": "2"} one with [onions]{"entity": "topping", "group": "2"}
    - a [large]{"entity": "size", "group": "1"} pizza with [onions]{"entity": "topping", "group": "1"} and a [huge]{"entity": "size", "group": "2"} one with [ham]{"entity": "topping", "group": "2"}
- intent: deliver
  examples: |
    - bring it from the [shop]{"entity": "place", "role": "from"} to the [office]{"entity": "place", "role": "to"}
    - bring it from the [office]{"entity": "place", "role": "from"} to the [park]{"entity": "place", "role": "to"}
    - bring it to the [park]{"entity": "place", "role": "to"}
    - bring it to the [office]{"entity": "place", "role": "to"}
- intent: faq/opening_hours
  examples: |
    - when are you open
    - when do you close
    - are you open late
- intent: faq/payment
  examples: |
    - how can i pay
    - can i pay by card
    - do you take cash
- synonym: large
  examples: |
    - huge
