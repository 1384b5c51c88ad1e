# Examples written and labelled by a language model. They are used to fit the checker's weights,
# never to measure it, and cover what the public sets lack: product documentation, names with
# capitals, edited figures, news summaries, and references longer than a phrase.
grounded:
- contexts:
  - "Backups run every night at 02:00 UTC and are kept for 35 days. Restoring a backup overwrites the current database. The Team plan costs $49 per month and includes 250 GB of storage."
  - "Audit logs are only available on the Enterprise plan. They can be exported as CSV or JSON. Support replies within four business hours."
  supported:
  - Nightly backups are retained for 35 days.
  - When you restore, your existing data is replaced by the backup.
  - For $49 a month, the Team plan gives you 250 GB.
  - You need the Enterprise plan to see audit logs, and you can export them as JSON.
  - Expect an answer from support in 4 business hours or less.
  - A backup is taken once a day. It stays available for five weeks.
  unsupported:
  - Nightly backups are retained for 30 days.
  - Backups run every night at 02:00 CET.
  - Restoring a backup appends to the current database.
  - The Team plan costs $49 per year and includes 250 GB of storage.
  - The Team plan includes 250 TB of storage.
  - Audit logs can be exported as CSV, JSON or XML.
  - Backups are kept for 35 days. They are encrypted at rest.
- contexts:
  - "Halden Foods was founded in Bergen in 1987 by Ingrid Solheim and her brother Tor. It employs 1,200 people. In March 2021 the company bought Arlo Dairy for 85 million euros."
  - "Revenue rose 12% to 410 million euros in 2023, while profit fell because of higher energy prices. Chief executive Marta Lind will step down in June."
  supported:
  - Ingrid Solheim started Halden Foods with her brother in 1987.
  - The firm has more than a thousand employees.
  - Halden Foods acquired Arlo Dairy in 2021.
  - Sales grew in 2023, but costlier energy pushed profit down.
  - Marta Lind is leaving her post as CEO.
  - The Bergen-founded company had revenue of €410 million in 2023.
  unsupported:
  - Ingrid Solberg started Halden Foods with her brother in 1987.
  - Halden Foods was founded in Oslo in 1987 by Ingrid Solheim and her brother Tor.
  - Arlo Dairy bought Halden Foods for 85 million euros.
  - In May 2021 the company bought Arlo Dairy for 85 million euros.
  - Revenue and profit both rose in 2023.
  - Chief executive Marta Lind will step down in June after ten years in the job.
- contexts:
  - "Adults may take 400 mg of ibuprofen every six hours, up to 1,200 mg a day without medical advice. It should be taken with food. People with stomach ulcers should not take it. Common side effects are nausea and heartburn."
  supported:
  - Unless a doctor says otherwise, adults should not exceed 1200 mg of ibuprofen daily.
  - Take ibuprofen with a meal.
  - Anyone who has a stomach ulcer should avoid ibuprofen.
  - It often causes heartburn or nausea.
  unsupported:
  - Adults may take 400 mg of ibuprofen every four hours.
  - Adults may take 400 g of ibuprofen every six hours.
  - People with stomach ulcers should take it with food.
  - Common side effects are nausea, dizziness and heartburn.
  - Ibuprofen is safe during pregnancy.
- contexts:
  - "The client retries a failed request three times, doubling the delay each time. Set `max_retries` to 0 to turn this off. Requests time out after 30 seconds by default."
  - "Version 2.4 dropped support for Python 3.8. The server listens on port 8443 and requires TLS 1.3. API keys never expire, but an admin can revoke them."
  supported:
  - Failed requests are retried up to 3 times with exponential backoff.
  - To disable retries, set max_retries to 0.
  - The default timeout is 30 seconds.
  - Python 3.8 is no longer supported as of version 2.4.
  - Connect on port 8443 using TLS 1.3.
  - Keys stay valid until an administrator revokes them.
  unsupported:
  - Set max_retries to -1 to turn retries off.
  - Requests time out after 30 minutes by default.
  - Version 2.4 added support for Python 3.8.
  - Version 2.5 dropped support for Python 3.8.
  - The server listens on port 8443 and requires TLS 1.2.
  - API keys expire after 90 days.
  - The client retries failed requests and writes each attempt to a log file.
- contexts:
  - "Full-time staff get 25 days of paid leave a year. Up to five unused days carry over. Part-time staff accrue leave in proportion to their hours."
  - "Employees may work remotely two days a week with their manager's approval. Expenses over $75 need a receipt and must be filed within 60 days."
  supported:
  - If you work full time you have 25 paid days off each year, and at most 5 roll over.
  - Leave is prorated for part-timers.
  - You can work from home twice a week if your manager agrees.
  - Keep the receipt for anything above $75.
  unsupported:
  - Part-time staff get 25 days of paid leave a year.
  - All unused days carry over.
  - Employees may work remotely two days a week without their manager's approval.
  - Expenses under $75 need a receipt.
  - Expenses are reimbursed with the next payroll.
- contexts:
  - "| Plan | Price | Seats |\n|---|---|---|\n| Solo | $9 | 1 |\n| Crew | $29 | 5 |\n| Fleet | $99 | 25 |"
  supported:
  - The Crew plan costs $29.
  - Fleet comes with 25 seats.
  - Solo is $9 and has one seat.
  unsupported:
  - The Crew plan costs $99.
  - Fleet comes with 5 seats.
  - The Solo plan is free.
- contexts:
  - "A man has been taken to hospital after a fire broke out at a warehouse in Dunmore on Tuesday night. Forty firefighters spent six hours tackling the blaze, which began shortly after 22:00. The man, a 54-year-old security guard, was treated for smoke inhalation and is in a stable condition. Residents of nearby Mill Lane were told to keep their windows closed. The building was used to store furniture. Station manager Owen Pryce said the roof had partly collapsed. \"Crews worked in very difficult conditions,\" he said. Police do not believe the fire was started deliberately. The road reopened on Wednesday morning."
  supported:
  - A security guard is in hospital after a blaze at a furniture warehouse in Dunmore.
  - Dozens of firefighters have tackled a warehouse fire that left one man injured.
  - The fire began on Tuesday night. Part of the roof came down. Police are not treating it as arson.
  - A man was treated for breathing in smoke after a fire at a warehouse.
  unsupported:
  - A man has died after a fire at a warehouse in Dunmore.
  - A firefighter has been taken to hospital after a fire at a warehouse in County Galway.
  - Owen Pryce, 54, was treated for smoke inhalation and is in a stable condition.
  - Forty firefighters spent six hours tackling the blaze. Residents of Mill Lane were evacuated.
  - A man has been arrested after a fire at a furniture warehouse.
- contexts:
  - "Riverton moved up to third in the table with a 2-1 win at Castleford Town on Saturday. Danny Okoro headed the visitors in front after 12 minutes. Lewis Hart equalised from the penalty spot before the break. Substitute Kofi Mensah, making his first appearance since a knee injury in August, scored the winner in the 88th minute. Castleford have now lost four games in a row and remain two points above the relegation zone. Their manager, Paul Reid, said he would not resign. Riverton host the leaders, Ashby, next week."
  supported:
  - A late goal from Kofi Mensah gave Riverton victory over struggling Castleford.
  - Riverton beat Castleford 2-1. Okoro opened the scoring and Hart levelled with a penalty. Paul Reid says he is staying.
  - Castleford suffered a fourth straight defeat.
  - Mensah scored on his return from injury as Riverton climbed to third.
  unsupported:
  - Riverton went top of the table with a win at Castleford Town.
  - Riverton beat Castleford 2-1. Danny Okoro scored the winner in the 88th minute.
  - Riverton have now lost four games in a row and remain two points above the relegation zone.
  - Kofi Mensah's late goal gave Riverton a League Two win over Castleford.
  - Lewis Hart, making his first appearance since a knee injury, equalised from the penalty spot.
- contexts:
  - "The council has approved plans for 320 homes on the site of a former brickworks, despite more than 500 letters of objection. Campaigners say the roads cannot cope and that the land is home to rare newts. The developer, Fenwick Homes, has promised that a quarter of the houses will be affordable and will pay £2m towards a primary school. Councillor Asha Rao said the town badly needed housing. Work is expected to begin next spring and last five years. The brickworks closed in 2008."
  supported:
  - Plans to build hundreds of homes at an old brickworks have been given the go-ahead.
  - A housing scheme has been approved despite fears over traffic and wildlife.
  - Fenwick Homes will contribute £2m for a school. Building should start next spring.
  unsupported:
  - Plans for 500 homes at a former brickworks have been approved.
  - Plans for 320 homes on a former brickworks in Kent have been approved.
  - A £20m plan for homes at an old brickworks has been given the go-ahead.
  - Councillor Asha Rao said the roads cannot cope. Work is expected to begin next spring.
- contexts:
  - "Researchers at the University of Leiden followed 8,400 adults for eleven years. Those who walked at least 7,000 steps a day were 30% less likely to develop heart disease. Walking faster made no further difference. The authors caution that the study cannot show cause and effect. It was published on Monday in the journal Circulation."
  supported:
  - A long-running study links daily walking to a lower risk of heart disease.
  - Pace did not matter. The work appeared in Circulation.
  - People taking 7,000 or more steps daily had a 30 percent lower chance of heart disease, Leiden researchers found.
  unsupported:
  - The study proves that walking prevents heart disease.
  - Those who walked at least 7,000 steps a day were 30% less likely to develop heart disease or diabetes.
  - Researchers at the University of Leuven followed 8,400 adults for eleven years.
correct:
- question: How long do I have to return an item?
  references: [You can return any unused item within 30 days of delivery for a full refund. Shipping costs are not refunded.]
  right:
  - 30 days
  - Returns are accepted for thirty days after delivery, as long as the item is unused.
  - You have 30 days from delivery. You'll get your money back, except for shipping. Start the return from your orders page.
  wrong:
  - 14 days
  - You can return any unused item within 60 days of delivery for a full refund. Shipping costs are not refunded.
  - Items can be returned by post or in a store.
  - All sales are final, so you cannot return an item.
- question: What happens when I restore a backup?
  references: [Restoring a backup overwrites the current database.]
  right:
  - Your present data is replaced with the contents of the backup.
  - It overwrites the database.
  - The restore wipes out the existing database and puts the backup in its place, so export anything recent first.
  wrong:
  - Restoring a backup appends to the current database.
  - Restoring a backup does not overwrite the current database.
  - You get an email when it is done.
- question: Why is the sky blue?
  references: ["Sunlight is scattered by the molecules of the air. Short wavelengths scatter much more than long ones, so blue light reaches the eye from all directions. This is called Rayleigh scattering."]
  right:
  - Because of Rayleigh scattering.
  - Air molecules scatter blue light more strongly than red, since its wavelength is shorter.
  - The atmosphere scatters sunlight, and the effect is strongest for short wavelengths. We therefore see blue from every part of the sky. The same effect makes sunsets red.
  wrong:
  - The sky reflects the colour of the oceans.
  - Long wavelengths scatter more than short ones, so blue light reaches the eye from all directions.
  - Sunlight passes through the air. Ozone gas is blue, and it tints the light.
- question: How do I reset my password?
  references: ["Open Settings, choose Security and click Reset password. A link is emailed to you and is valid for one hour."]
  right:
  - Go to Settings > Security and select Reset password; you'll get a link by email.
  - "Click Reset password on the Security page of Settings. We then email you a link, which expires after 60 minutes."
  wrong:
  - Call the help desk and they will give you a temporary password.
  - Passwords must have at least twelve characters.
  - "Open Settings, choose Security and click Reset password. A code is texted to you and is valid for one week."
- question: Does the free plan include single sign-on?
  references: ["No, single sign-on is only part of the Enterprise plan."]
  right: ["No.", "It doesn't. You need Enterprise for SSO.", "Single sign-on is not included in the free plan."]
  wrong: ["Yes.", "Yes, single sign-on is part of every plan, including Enterprise.", "The free plan includes three projects."]
- question: What caused the outage on 3 May?
  references: ["An expired TLS certificate on the load balancer made all API requests fail. The renewal job had been disabled during a migration. Service was restored after 47 minutes."]
  right:
  - The load balancer's certificate expired.
  - A TLS certificate lapsed because its renewal had been switched off in a migration, which broke the API for about 47 minutes.
  wrong:
  - A database failover caused it. Service was restored after 47 minutes.
  - The outage made all API requests fail.
  - A denial-of-service attack overwhelmed the load balancer.
- question: What is the difference between a process and a thread?
  references: ["A process has its own memory, while the threads of one process share memory. Threads are cheaper to create and to switch between."]
  right:
  - Processes are isolated in separate address spaces. Threads live inside a process and share its memory, which makes them lighter.
  - Threads share memory and processes do not.
  wrong:
  - Each thread has its own memory, while processes share memory.
  - Both are scheduled by the operating system.
- question: Can I cancel at any time?
  references: ["Yes"]
  right: ["Yes, you can.", "You can cancel whenever you like."]
  wrong: ["No, there is a minimum term of a year.", "You cannot cancel before the term ends."]
- question: What is the capital of Australia?
  references: [Canberra]
  right: ["Many people say Sydney, but it is Canberra.", "Canberra, not Sydney."]
  wrong:
  - Many people say Canberra, but it is Sydney.
  - The capital is Sydney, not Canberra.
  - Sydney is the capital. It lies about 250 km from Canberra.
- question: Who wrote Middlemarch?
  references: [George Eliot]
  right: ["Eliot", "Mary Ann Evans, writing as George Eliot.", "G. Eliot wrote it."]
  wrong:
  - Jane Austen, who was admired by George Eliot, wrote Middlemarch.
  - It was not George Eliot.
  - It is often credited to George Eliot, but Thomas Hardy wrote it.
  - George Orwell
- question: When did the bridge open?
  references: [4 July 1976]
  right: ["July 4th, 1976", "1976-07-04", "It opened on the fourth of July in 1976."]
  wrong: ["14 July 1976", "July 4, 1967", "Work began on 4 July 1976 and the bridge opened in 1981."]
- question: Which port does the server use?
  references: ["8080"]
  right: ["It listens on port 8080.", "8080 by default, though you can change it."]
  wrong: ["Port 8081", "It used to be 8080, but the server now uses 9090.", "Port 443. Port 8080 is blocked."]
- question: How much storage is included?
  references: [1.5 TB]
  right: ["One and a half terabytes.", "You get 1.5TB."]
  wrong: ["1.5 GB", "15 TB"]
- question: How many people live in the city?
  references: ["2,500,000"]
  right: ["2.5 million", "About two and a half million people."]
  wrong: ["250,000", "2.5 billion"]
- question: Who composed Swan Lake?
  references: [Pyotr Ilyich Tchaikovsky]
  right: ["Tchaikovsky", "Peter Tschaikowski", "The ballet is by Piotr Chaikovsky."]
  wrong: ["Igor Stravinsky", "Rimsky-Korsakov, a contemporary of Pyotr Ilyich Tchaikovsky."]
- question: What does the --force flag do?
  references: [It deletes the target folder without asking for confirmation.]
  right: ["It removes the folder and skips the confirmation prompt.", "With --force, the target directory is deleted straight away; you won't be asked first. Use it with care."]
  wrong: ["It deletes the target folder after asking for confirmation.", "It copies the target folder without asking for confirmation.", "It prints more detailed logs."]
- question: Who can approve expenses?
  references: [Only department heads can approve expenses.]
  right: ["Department heads.", "Expenses have to be signed off by the head of the department."]
  wrong: ["Any employee can approve expenses.", "Only team leads can approve expenses.", "Department heads cannot approve expenses."]
- question: How does the cache decide what to evict?
  references: ["The cache evicts the least recently used entry once it holds more than 10,000 items. Pinned entries are never evicted."]
  right:
  - It uses an LRU policy, starting at 10,000 items.
  - When there are over 10,000 items, whichever entry was used longest ago is dropped, unless it is pinned. You can change the limit in the settings.
  wrong:
  - The cache evicts the most recently used entry once it holds more than 10,000 items. Pinned entries are never evicted.
  - The cache evicts the least recently used entry once it holds more than 500 items. Pinned entries are never evicted.
  - Entries are evicted at random.
- question: How do vaccines work?
  references: ["Vaccines expose the immune system to a harmless part or form of a pathogen. The body makes antibodies and memory cells, so it can respond quickly to a later infection."]
  right:
  - They train your immune system with a weakened or inactive germ, so it recognises and fights the real one faster.
  - "A vaccine contains an antigen that cannot make you ill. Your body responds by producing antibodies and memory cells. If you are infected later, these react quickly. Some vaccines need boosters."
  wrong:
  - Vaccines kill bacteria directly, as antibiotics do.
  - Vaccines are usually injected into the upper arm and are stored in a fridge.
  - Vaccines suppress the immune system so that it does not react to a pathogen.
- question: What were the results for the third quarter?
  references: ["Revenue rose 8% to $4.2 billion, driven by cloud services. Operating margin fell to 21%."]
  right:
  - Sales were up 8% at $4.2 billion thanks to cloud, while the operating margin slipped to 21%.
  - Revenue grew to $4.2 billion, mostly from cloud services.
  wrong:
  - Revenue fell 8% to $4.2 billion, driven by cloud services. Operating margin fell to 21%.
  - Revenue rose 8% to $4.2 billion, driven by hardware. Operating margin rose to 31%.
  - The results were announced in October.
- question: Is my data encrypted?
  references: ["Yes. Data is encrypted in transit with TLS and at rest with AES-256."]
  right: ["Yes, both in transit (TLS) and at rest (AES-256).", "It is. We use TLS for connections and AES-256 for storage."]
  wrong: ["Data is encrypted in transit, but not at rest.", "No, data is stored as plain text."]
- question: Where is the head office?
  references: [The head office is in Lisbon.]
  right: ["Lisbon", "The company is headquartered in Lisbon, Portugal, and has branches in Porto and Madrid."]
  wrong: ["The head office is in Porto.", "Madrid", "The head office is in Porto, with a branch in Lisbon."]
