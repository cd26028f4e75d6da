function objectivesView() { return null; }
