from planrl.contracts import contract

TestCrane = contract("planner", "crane", "planner.rise=0.05")
