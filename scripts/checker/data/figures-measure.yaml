# Long answers with figures, written and labelled by a model before they were first scored.
# They are only for measuring: develop on figures-develop.yaml.
- question: What is Ostrava Rail's FY2019 fixed asset turnover ratio? Round your answer to two decimal places.
  references: ["24.26"]
  right:
  - "To find the ratio we need revenue and average PP&E.\n\n**Revenue FY2019:** $6,489 million\n**PP&E FY2018:** $282 million\n**PP&E FY2019:** $253 million\n\nAverage PP&E = (282 + 253) / 2 = $267.5 million\n\nFixed asset turnover = 6,489 / 267.5 = 24.26"
  wrong:
  - "Revenue for FY2019 was $6,489 million and net PP&E stood at $253 million. Dividing the two, Ostrava Rail's fixed asset turnover ratio comes to 25.65."
- question: What was the growth rate of deferred revenue between 2014 and 2015?
  references: ["0.0735"]
  right:
  - "Deferred revenue stood at $1,360 thousand at the end of 2014 and $1,460 thousand at the end of 2015. The increase of $100 thousand over a base of $1,360 thousand is a growth rate of roughly 7.4%."
  wrong:
  - "The balances were $1,360 thousand (2014) and $1,460 thousand (2015).\n\nGrowth = 100 / 1,460 = 6.85%\n\nDeferred revenue grew 6.85% over the year."
- question: How much cash did operations provide in fiscal 2020?
  references: [$3.45 billion]
  right:
  - "Based on the consolidated statement of cash flows, net cash provided by operating activities was $3,452 million in fiscal 2020, compared with $2,980 million in fiscal 2019. The improvement mostly reflects lower inventories."
  wrong:
  - "Net cash provided by operations in fiscal 2020 was $2.98 billion. That is lower than the $3.45 billion of the year before, because customers paid later."
- question: Is Brightwater a capital-intensive business based on FY2022 data?
  references: ["No, the company manages its capital spending efficiently: capex is 5.1% of revenue, fixed assets are 20% of total assets, and return on assets is 12.4%."]
  right:
  - "No, Brightwater does not look capital-intensive. In FY2022 it spent $1,749 million on capex against revenue of $34,229 million, which is 5.1%. Its PP&E makes up about 20% of its assets, and it earns a return on assets of 12.4%."
  - "Capex was only about 5% of revenue in FY2022 and fixed assets were a fifth of total assets. With a return on assets above 12%, Brightwater is not a capital-intensive business."
  wrong:
  - "Yes. Brightwater holds $9,178 million of PP&E, which is 20% of total assets, and spent 5.1% of revenue on capex in FY2022. Such sums mark it as capital-intensive."
  - "Brightwater is a capital-intensive business. It owns $9,178 million of plant and equipment and invested another $1,749 million in FY2022, which shows how much it depends on physical assets."
- question: What is the net change in the warranty reserve during 2011?
  references: ["-23"]
  right:
  - "The reserve opened the year at $214 million and closed it at $191 million. New accruals of $96 million were more than offset by $119 million of claims paid, for a net decrease of $23 million."
  wrong:
  - "The warranty reserve went from $191 million to $214 million during 2011, so the net change is an increase of $23 million."
- question: How long does a standard refund take?
  references: [Refunds reach your account within 10 business days.]
  right:
  - "Thanks for asking! Once we receive your parcel, we inspect it within 2 days. After that, a standard refund takes up to ten business days to show on your statement. Store credit is instant."
  wrong:
  - "A standard refund takes 5 business days. If you have not seen it after 10 business days, please write to support with your order number."
- question: What percentage of the leased space is in Europe?
  references: [27.3%]
  right:
  - "The table of properties lists:\n\n| Region | Leased (sq ft) |\n| --- | --- |\n| Americas | 1,100,000 |\n| Europe | 600,000 |\n| Asia | 500,000 |\n\nEurope's share is 600,000 / 2,200,000, or **27.27%**."
  wrong:
  - "Europe has 600,000 of the 2,200,000 square feet that are leased (27.3%) plus 300,000 that are owned. Counting both, 900,000 / 2,500,000 = 36%.\n\nFinal answer: 36%"
- question: What was the effective tax rate in 2021, and how did it compare with 2020?
  references: ["The effective tax rate rose from 18.2% in 2020 to 22.9% in 2021."]
  right:
  - "In 2021 the company recorded tax of $458 million on pre-tax income of $2,000 million, an effective rate of 22.9%. This is 4.7 percentage points higher than the 18.2% of 2020, when a one-time benefit lowered the charge."
  wrong:
  - "The effective tax rate was 18.2% in 2021. It fell from 22.9% in 2020, thanks to research credits and a better mix of earnings across countries."
  - "For 2021 the effective tax rate was 25.4%, against 21.0% a year earlier. The rise is due to higher state taxes and fewer deductions for share awards."
- question: How much will 25 seats on the Business plan cost per year?
  references: ["$5,400"]
  right:
  - "The Business plan is $20 per seat per month, with 10% off when you pay annually.\n\n- 25 seats × $20 = $500 a month\n- $500 × 12 = $6,000 a year\n- Less the discount of $600\n\nYou would pay $5,400 a year. Taxes may apply."
  wrong:
  - "At $20 per seat per month, 25 seats cost $500 a month, which makes $6,000 per year. Non-profits get a discount and would pay $5,400."
- question: What is the total of the future minimum lease payments, in millions?
  references: ["1284"]
  right:
  - "Adding the payments for each year (212 + 198 + 171 + 150 + 133) and the 420 due thereafter gives total future minimum lease payments of about $1.28 billion."
  wrong:
  - "The payments for the next five years are 212, 198, 171, 150 and 133. Together the future minimum lease payments amount to $864 million."
- question: Did the dividend per share exceed $2 in 2018?
  references: ["no"]
  right:
  - "The company paid four quarterly dividends of $0.46 in 2018, which add up to $1.84 per share. It therefore did not exceed $2."
  - "No. Dividends declared in 2018 came to $1.84 per share, up from $1.68 in 2017."
  wrong:
  - "With quarterly payments of $0.52, the dividend for 2018 totalled $2.08 per share, so it did exceed $2."
- question: How far is the depot from the port?
  references: [4.5 km]
  right:
  - "The logistics guide puts the depot 4,500 metres from the port gate, about 12 minutes by lorry. The rail yard is a further 2 km to the north."
  wrong:
  - "The depot is 4.5 miles from the port according to the logistics guide, and the drive takes about 12 minutes outside rush hour."
- question: What is the three-year average net profit margin for FY2015 to FY2017?
  references: [2.8%]
  right:
  - "Step 1: margins by year\n- FY2015: 1,233 / 40,339 = 3.06%\n- FY2016: 897 / 39,528 = 2.27%\n- FY2017: 1,228 / 39,403 = 3.12%\n\nStep 2: average\n(3.06% + 2.27% + 3.12%) / 3 = 2.82%\n\nRounded to one decimal place, that is 2.8%."
  wrong:
  - "The margins were 2.8% in FY2015, 3.4% in FY2016 and 3.7% in FY2017. Their mean is 3.3%."
- question: Why did free cash flow fall in 2022?
  references: ["Free cash flow fell from $910 million to $640 million because the company built up inventory ahead of a product launch and doubled its capital spending on the new Leipzig plant."]
  right:
  - "Two things explain the drop of $270 million. First, more cash was tied up in inventory, which the company stocked up before launching its new product. Second, capital expenditure was twice as high, owing to construction of the plant in Leipzig. Free cash flow ended the year at $640 million."
  wrong:
  - "Free cash flow fell from $910 million to $640 million in 2022. The report attributes this to a legal settlement with a former distributor and to higher interest payments after the bonds were refinanced."
- question: What is the API rate limit for paid accounts?
  references: [600 requests per minute]
  right:
  - "Paid accounts may send 600 requests a minute for each key, while free accounts are held to 60. If you go over, the API answers with status 429 and a Retry-After header."
  wrong:
  - "For paid accounts the limit is 600 requests per hour. Bursts of up to 50 requests are tolerated, after which the API returns status 429."
  - "The rate limit for paid accounts is 1,000 requests per minute. It was raised from 600 in the spring release."
- question: What was the return on the index over the five years?
  references: ["0.6412"]
  right:
  - "An investment of $100 in the index at the start was worth $164.12 five years later. The cumulative return is (164.12 - 100) / 100, that is, 64.12%. The company's own stock returned 48.9% over the same period."
  wrong:
  - "The performance graph shows $100 growing to $148.90, so the return on the index over the five years was 48.9%. The peer group did better, at 64.12%."
- question: By how many basis points did the net interest margin move in Q3?
  references: [It narrowed by 15 basis points.]
  right:
  - "The net interest margin was 3.05% in Q3 and 3.20% in Q2. It contracted by 0.15 percentage points, as deposit costs rose faster than loan yields."
  wrong:
  - "The margin went from 3.05% to 3.20% in Q3, so it widened by 15 basis points on the back of higher loan yields."
- question: How many stores did the chain open in 2023?
  references: ["42"]
  right:
  - "The chain began 2023 with 1,138 stores, opened forty-two and closed 17, which left it with 1,163 at the end of the year."
  wrong:
  - "The store count rose from 1,138 to 1,163, so the chain opened 25 stores in 2023. It plans 42 more for 2024."
- question: What is the working capital at the end of FY2021, in USD millions?
  references: [$5818.00]
  right:
  - "Working capital is current assets minus current liabilities. From the balance sheet, total current assets were $19,815 million and total current liabilities $13,997 million. That leaves $5,818 million."
  wrong:
  - "I could find total current assets of $19,815 million for FY2021, but the excerpt cuts off before the current liabilities, so the working capital cannot be computed from it."
- question: Which region grew fastest in 2022?
  references: ["Latin America, at 19%."]
  right:
  - "Sales rose 4% in North America, 7% in Europe and 19% in Latin America, while Asia shrank by 2%. Latin America was thus the fastest-growing region."
  wrong:
  - "Europe grew fastest in 2022, with sales up 19%. North America followed at 7%, and the other regions were flat."
- question: What is the ratio of debt to equity?
  references: ["1.5"]
  right:
  - "Total debt is $2.7bn and shareholders' equity is $1.8bn, giving a debt-to-equity ratio of 1.50x. The industry's median is nearer 0.9."
  wrong:
  - "With equity of $1.8bn and debt of $2.7bn, the ratio works out as 1.8 / 2.7 = 0.67."
- question: What are the terms of the revolving credit facility?
  references: ["The facility provides up to $750 million, matures in June 2027 and bears interest at SOFR plus 1.25%. Nothing was drawn at year end."]
  right:
  - "The company has a $750 million revolving credit facility that runs until June 2027. Borrowings cost SOFR plus a margin of 125 basis points. It was undrawn at the end of the year, and the company met all of its covenants."
  wrong:
  - "The company has a $500 million revolving credit facility that matures in June 2025. Borrowings bear interest at SOFR plus 1.75%, and $120 million was drawn at year end."
- question: How much did goodwill increase as a result of the acquisition?
  references: [$86.4 million]
  right:
  - "The purchase price was $140.0 million, of which $53.6 million was assigned to identifiable net assets. The remaining $86,400 thousand was recorded as goodwill."
  wrong:
  - "Goodwill rose by $140.0 million, the full purchase price of the acquisition. Intangible assets of $86.4 million were recognised as well."
- question: How long are audit logs kept?
  references: [90 days]
  right:
  - "Audit logs stay available for 90 days, after which they are deleted for good. Application logs are kept for 14 days. If you need a longer history, set up an export to your own bucket."
  wrong:
  - "Audit logs are retained for 90 hours by default. An administrator can export them at any time from the Security page."
