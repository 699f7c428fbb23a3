name: causalgym
task: agr_sv_num_pp # one of its 29
path: null # a JSON Lines or CSV file to use instead
join: null # what stands between a prompt and a candidate; by default nothing, as its labels have their own spaces
