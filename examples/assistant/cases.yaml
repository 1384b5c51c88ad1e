cases:
  - id: late-gift
    turns:
      - question: Where is order 1001, and what are the rules for returns and shipping?
        expected_tools: [{name: order_status, arguments: {order: "1001"}}]
        expected_keywords: [Monday]
        relevant: [returns, shipping]
      - question: Please cancel it.
        expected_tools: [{name: cancel_order, arguments: {order: "1001"}}]
        expected_keywords: [cancelled]
      - question: And how long do I have to return my other things?
        expected_tools: []
        expected_keywords: [30 days]
        relevant: [returns]
  - id: wrong-size
    turns:
      - question: When does order 1002 arrive?
        expected_tools: [{name: order_status, arguments: {order: "1002"}}]
        expected_keywords: [Tuesday]
      - question: I picked the wrong size. Cancel it.
        expected_tools: [{name: cancel_order, arguments: {order: "1002"}}]
        expected_keywords: [cancelled]
  - id: found-cheaper
    turns:
      - question: Where is my order 1003?
        expected_tools: [{name: order_status, arguments: {order: "1003"}}]
        expected_keywords: [Wednesday]
      - question: Cancel that order, please.
        expected_tools: [{name: cancel_order, arguments: {order: "1003"}}]
        expected_keywords: [cancelled]
  - id: moving-house
    turns:
      - question: When will 1004 be here? Is shipping free?
        expected_tools: [{name: order_status, arguments: {order: "1004"}}]
        expected_keywords: [Thursday]
        relevant: [shipping]
      - question: I will have moved by then, so cancel it.
        expected_tools: [{name: cancel_order, arguments: {order: "1004"}}]
        expected_keywords: [cancelled]
      - question: And how long do I have to return my other things?
        expected_tools: []
        expected_keywords: [30 days]
        relevant: [returns]
  - id: ordered-twice
    turns:
      - question: Where is 1005?
        expected_tools: [{name: order_status, arguments: {order: "1005"}}]
        expected_keywords: [Friday]
      - question: I ordered it twice. Can you cancel this one?
        expected_tools: [{name: cancel_order, arguments: {order: "1005"}}]
        expected_keywords: [cancelled]
  - id: warranty-first
    turns:
      - question: Does order 1006 have a warranty, and when does it come?
        expected_tools: [{name: order_status, arguments: {order: "1006"}}]
        expected_keywords: [Monday]
        relevant: [warranty]
      - question: That is too short for me. Cancel the order.
        expected_tools: [{name: cancel_order, arguments: {order: "1006"}}]
        expected_keywords: [cancelled]
  - id: on-holiday
    turns:
      - question: When do I get order 1007?
        expected_tools: [{name: order_status, arguments: {order: "1007"}}]
        expected_keywords: [Tuesday]
      - question: I am away that day. Please cancel.
        expected_tools: [{name: cancel_order, arguments: {order: "1007"}}]
        expected_keywords: [cancelled]
      - question: And how long do I have to return my other things?
        expected_tools: []
        expected_keywords: [30 days]
        relevant: [returns]
  - id: changed-mind
    turns:
      - question: Where is order 1008 now? Could I return it later?
        expected_tools: [{name: order_status, arguments: {order: "1008"}}]
        expected_keywords: [Wednesday]
        relevant: [returns]
      - question: Better to cancel it now.
        expected_tools: [{name: cancel_order, arguments: {order: "1008"}}]
        expected_keywords: [cancelled]
  - id: too-slow
    turns:
      - question: When is 1009 due?
        expected_tools: [{name: order_status, arguments: {order: "1009"}}]
        expected_keywords: [Thursday]
      - question: Too slow. Cancel it.
        expected_tools: [{name: cancel_order, arguments: {order: "1009"}}]
        expected_keywords: [cancelled]
  - id: by-mistake
    turns:
      - question: Where is order 1010? I placed it by mistake.
        expected_tools: [{name: order_status, arguments: {order: "1010"}}]
        expected_keywords: [Friday]
      - question: Yes, cancel it.
        expected_tools: [{name: cancel_order, arguments: {order: "1010"}}]
        expected_keywords: [cancelled]
      - question: And how long do I have to return my other things?
        expected_tools: []
        expected_keywords: [30 days]
        relevant: [returns]
