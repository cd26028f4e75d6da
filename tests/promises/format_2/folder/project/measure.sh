digits=$(tr -cd 0-9 < prompt.txt | sed 's/./&+/g')
echo "$(( (${digits}0) * $(cat) ))"
