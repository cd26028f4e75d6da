digits=$(tr -cd 0-9 < prompt.txt | sed 's/./&+/g')
printf '{"score": %d, "feedback": "more is better"}' "$(( (${digits}0) * $(cat) ))"
