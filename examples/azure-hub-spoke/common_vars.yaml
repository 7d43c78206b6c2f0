tenant: 00000000-0000-0000-0000-00000000000a
hub_subscription: 00000000-0000-0000-0000-000000000001
spoke_subscription: 00000000-0000-0000-0000-000000000002
location: westeurope
tags: { owner: platform, managed-by: y-iac }
